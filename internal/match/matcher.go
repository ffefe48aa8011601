// Package match is the one layer that knows what a message is. It owns ordering,
// wildcards, the eager and rendezvous protocols, flow control, cancellation and
// the failure of peers, over any btl.
//
// A small message travels whole, in an eager frame, while its sender has credit.
// Any other is offered; once matched, the receiver grants ranges of it, which
// move as frames or by direct copy. Offers and control frames need no credit, so
// a matched pair always advances.
//
// All state is guarded by the progress engine. Methods are for use inside it
// unless their comment says that they enter it.
package match

import (
	"log/slog"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Config is a matcher's surroundings.
type Config struct {
	Engine   *progress.Engine
	Requests *request.Reporter
	Logger   *slog.Logger
	// Rank and Size are the world's.
	Rank, Size int
	// Crowded means that a peer is unlikely to be running when this rank is.
	Crowded bool
	// Connect finds the way to a peer.
	Connect func(peer int) (*Transport, btl.Endpoint, error)
	// Lost is told of a peer's death before any operation is.
	Lost func(peer int)
}

// Matcher is one rank's matching layer.
type Matcher struct {
	engine   *progress.Engine
	requests *request.Reporter
	config   Config

	posted       table[opState]
	wildPosted   int
	expecting    []*peer // those whose lines may hold expectations
	usedLines    []*peer // those whose lines may hold pointers
	unexpected   unexpected
	transferring map[uint64]*op // rendezvous in progress, by id
	lastID       uint64         // also orders posted receives
	offers       int            // how many of transferring are sends
	lastOffered  *peer

	peers      []*peer // by world rank; nil until first use
	backlogged []*peer
	pollDue    bool // there may be a backlog, or a sweep to make
	window     int  // a peer's credit when it owes us nothing

	trouble
	stats Stats

	freeOps    freeList[opState]
	freeFrames *queuedFrame
	// Arguments of Send escape, so they live here.
	header  btl.Header
	words   [wordsBytes]byte
	staging []byte
}

// New returns a matcher, which the engine polls from then on.
func New(config Config) *Matcher {
	m := &Matcher{
		engine:       config.Engine,
		requests:     config.Requests,
		config:       config,
		window:       max(eagerBudget/max(config.Size-1, 1), leastCredit),
		transferring: make(map[uint64]*op),
		peers:        make([]*peer, config.Size),
	}
	m.engine.Add(&progress.Source{
		Poll:   m.poll,
		Needed: &m.pollDue,
		Arm:    func(func(int, bool)) { m.onIdle() },
	})
	return m
}

func (m *Matcher) onIdle() {
	m.sweepDue, m.pollDue = m.anyDeparted, true
	m.tidyLines()
}

func (m *Matcher) poll() (worked bool) {
	if len(m.backlogged) > 0 {
		worked = m.flushBacklogs()
	}
	if m.sweepDue {
		m.sweepDue = false
		worked = m.failHopeless() || worked
	}
	m.pollDue = len(m.backlogged) > 0
	return worked
}

// Start begins an operation, entering the engine or leaving it on its queue.
func (m *Matcher) Start(r *request.Receipt, p *Post) {
	if m.engine.TryEnter() {
		m.StartInside(r, p)
		m.engine.Leave()
		return
	}
	m.enqueue(r, p)
}

// StartInside begins an operation.
func (m *Matcher) StartInside(r *request.Receipt, p *Post) {
	switch {
	case !p.Kind.IsSend():
		if m.unexpected.exact.size > 0 || !m.expect(r, p) {
			m.startReceive(r, p)
		}
	case m.SendAtOnce(p):
		m.report(r, p.Then, nil)
	default:
		m.startSend(r, p)
	}
}
