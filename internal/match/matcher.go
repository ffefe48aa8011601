// Package match pairs sends with receives. It implements ordering, wildcards, the eager
// and rendezvous protocols, flow control and cancellation, over the connections of
// package peer.
//
// A small message travels whole, in an eager frame, while its sender has credit. For any
// other the sender sends an offer (a request to send). Once that is matched, the
// receiver answers with grants (clear to send) for ranges of the message, which move as
// frames or by direct copy. Offers and control frames need no credit, so a matched pair
// always advances.
//
// All state is guarded by the progress engine. Methods are for use inside it
// unless their comment says that they enter it.
package match

import (
	"log/slog"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Config is what a matcher needs of its rank.
type Config struct {
	Engine   *progress.Engine
	Peers    *peer.Layer
	Requests *request.Reporter
	Logger   *slog.Logger
	// Rank and Size are the world's.
	Rank, Size int
	// Crowded means that a peer is unlikely to be running when this rank is.
	Crowded bool
	// Goroutines means that the peers are goroutines of this process.
	Goroutines bool
	// UnexpectedLimit is the bytes of unexpected eager messages that a rank may hold.
	UnexpectedLimit int
	// Stalled is told, once, of waits that only ranks in Finalize could end, with an
	// operation of each.
	Stalled func([]Entry)
	// Survivor is nil unless the job outlives deaths.
	Survivor Survivor
	// NoDirectCopy is for a job in which a rank that is given up may run on. It would reuse a
	// buffer that a peer is still reading, or write to one that is the application's again.
	NoDirectCopy bool
}

// Matcher is one rank's matching layer.
type Matcher struct {
	engine   *progress.Engine
	peers    *peer.Layer
	requests *request.Reporter
	config   Config

	posted           table[opState]
	wildPosted       int
	wildPostedOf     [wildcards]int // by kind
	withFastReceives []*remote      // those whose fastQueue may hold receives
	usedFastQueues   []*remote      // those whose fastQueue may hold pointers
	unexpected       unexpected
	receiving        map[uint64]*op // the receives of rendezvous in progress, by id
	offered          int            // how many sends are in a rendezvous
	lastOffered      *remote
	lastID           uint64 // also orders posted receives

	remotes []*remote // by world rank; nil until first use
	window  int       // a peer's credit when all of it has been returned

	contexts     contexts
	failures     failures
	watch        finalizeWatch
	conflicts    conflictCheck
	otherCalls   otherCallCheck
	idleCheckDue bool              // watch, conflicts or otherCalls has a check due
	finalizing   bool              // this rank has said that it will post nothing more
	stopped      error             // why every operation fails
	exposed      []datatype.Buffer // see keepExposedBuffers
	stats        Stats
	warnedOf     sync.Map // pairs of labels; see CheckLabel

	freeOps freeList[opState]
	// Arguments of a btl's Send escape, so they are built here.
	header  btl.Header
	words   [wordsBytes + carriedBytes]byte // a control frame's payload
	staging []byte
	staged  stagedFragment
}

// New returns a matcher. Call it outside the engine, before any transport starts.
func New(config Config) *Matcher {
	m := &Matcher{
		engine: config.Engine, peers: config.Peers, requests: config.Requests, config: config,
		window:    windowOf(config.UnexpectedLimit, config.Size),
		receiving: make(map[uint64]*op),
		remotes:   make([]*remote, config.Size),
	}
	m.contexts.byContext = map[uint64]*communicator{FinalContext: {open: true}}
	m.failures.endFailed.Run = m.endFailedCalls
	m.handleFrames()
	m.peers.Observe(peer.Observer{Added: m.onPeerAdded, Failed: m.onPeerFailed})
	m.engine.Add(&progress.Source{Poll: m.runIdleChecks, Needed: &m.idleCheckDue, Arm: func(func(int, bool)) { m.beforeSleep() }})
	return m
}

// beforeSleep schedules the checks that only an idle rank makes, and drops stale pointers.
func (m *Matcher) beforeSleep() {
	m.scheduleWaitCheck()
	m.scheduleConflictCheck()
	m.scheduleOtherCallCheck()
	m.idleCheckDue = m.watch.checkDue || m.conflicts.due || m.otherCalls.due
	m.clearFastQueues()
}

func (m *Matcher) runIdleChecks() (worked bool) {
	m.idleCheckDue = false
	worked = m.conflicts.due && m.failConflictingCalls()
	worked = m.otherCalls.due && m.checkOtherCalls() || worked
	return m.watch.checkDue && m.checkWaits() || worked
}

// Start begins an operation, entering the engine or leaving it on its queue.
func (m *Matcher) Start(r *request.Record, p *Post) {
	if m.engine.TryEnter() {
		m.StartInside(r, p)
		m.engine.Leave()
		return
	}
	m.enqueue(r, p)
}

// StartInside begins an operation.
func (m *Matcher) StartInside(r *request.Record, p *Post) {
	switch {
	case !p.Kind.IsSend():
		if m.unexpected.exact.size > 0 || !m.postFast(r, p) {
			m.startReceive(r, p)
		}
	case m.SendAtOnce(p):
		m.report(r, p.Then, nil)
	default:
		m.startSend(r, p)
	}
}
