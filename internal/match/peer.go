package match

import (
	"math/bits"

	"github.com/mica-mpi/mica/framework/btl"
)

// Transport is a btl in use.
type Transport struct {
	Name string
	btl.Module
	Traffic
}

type peer struct {
	rank      int
	transport *Transport
	endpoint  btl.Endpoint
	// memory is direct access, if the peer's frames come by the same btl as ours
	// go, so that its handles mean something.
	memory     btl.Memory
	eagerLimit int // negative once nothing may be sent

	credit int // what we may still make the peer hold
	owed   int // what the peer may have back

	expected line

	backlog, backlogTail *queuedFrame
	listed               bool // in Matcher.backlogged
	// burst counts nonblocking sends since the poll numbered burstPoll.
	burst     int
	burstPoll uint64

	copiesNext bool // whether the next message of its stream is the peer's to copy

	failure  error
	departed bool
}

// A rank holds at most eagerBudget bytes of unexpected eager messages, shared
// evenly among its peers, but allows each at least leastCredit.
const (
	eagerBudget = 32 << 20
	leastCredit = 256 << 10
)

// sizeClass returns the log of the capacity that holds an unexpected payload.
func sizeClass(bytes int) int { return bits.Len(uint(max(bytes, 16) - 1)) }

// cost is the memory that an unexpected eager message takes, envelope included.
func cost(bytes int) int { return 144 + 1<<sizeClass(bytes) }

func (m *Matcher) peer(rank int32) *peer {
	if p := m.peers[rank]; p != nil {
		return p
	}
	return m.meet(int(rank))
}

func (m *Matcher) meet(rank int) *peer {
	p := &peer{rank: rank, credit: m.window}
	m.peers[rank] = p
	var err error
	if p.transport, p.endpoint, err = m.config.Connect(rank); err != nil {
		m.markFailed(p, err)
		return p
	}
	p.eagerLimit = min(p.transport.EagerLimit, p.transport.MaxPayload)
	m.sendControl(p, control(helloFrame, 0, 0, 0), nil)
	m.tellTrouble(p)
	return p
}

// TransportTo returns the name of the btl that carries frames to a peer, or ""
// if there has been none.
func (m *Matcher) TransportTo(rank int) string {
	if p := m.peers[rank]; p != nil && p.transport != nil {
		return p.transport.Name
	}
	return ""
}

// repay returns the credit of an eager message that has left our hands.
func (m *Matcher) repay(p *peer, bytes int) {
	if p.owed += cost(bytes); p.owed >= m.window/4 {
		m.sendCredit(p)
	}
}

func (m *Matcher) sendCredit(p *peer) {
	m.sendControl(p, control(creditFrame, uint64(p.owed), 0, 0), nil)
	p.owed = 0
}
