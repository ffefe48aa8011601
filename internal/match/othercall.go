package match

import (
	"errors"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Ranks that differ in a collective's operation, root or size may choose algorithms whose
// messages never meet. So an idle rank tells each peer that it has long waited for what
// it passed, once. It fails the operations of a call that differs from what a peer has
// told it, or has sent it early.
type otherCallCheck struct {
	idleTimer
	// told has the latest call in which each world rank has said that it waits.
	told map[int32]signedCall
	// lastID is Matcher.lastID at the last check, and earlierID at the one before.
	lastID, earlierID uint64
	arrivals          uint64 // unexpected.arrivals at the last check
	newlyTold         bool
}

type signedCall struct {
	callID
	family typesig.Signature
}

const otherCallCheckDelay = 500 * time.Millisecond

// otherCallError is the failure of an operation whose peer is in another call.
type otherCallError struct{ error }

func (e otherCallError) Unwrap() error { return e.error }

// IsOtherCall reports whether err says that a rank passed other arguments to the collective.
func IsOtherCall(err error) bool {
	_, is := errors.AsType[otherCallError](err)
	return is
}

func inOtherCall(worldRank int32) error {
	return errs.New(errs.ErrMismatch, "world rank %d is in a call with another operation, root or size; %s", worldRank, mismatchAdvice)
}

// scheduleOtherCallCheck is called as the engine is about to sleep.
func (m *Matcher) scheduleOtherCallCheck() {
	c := &m.otherCalls
	changed := len(m.withFastReceives) > 0 || m.lastID != c.earlierID || m.unexpected.arrivals != c.arrivals || c.newlyTold
	if changed && m.stopped == nil {
		c.schedule(otherCallCheckDelay, m.engine)
	}
}

func (m *Matcher) onWaiting(p *remote, h *btl.Header, _ []byte) (valid bool) {
	c := &m.otherCalls
	if c.told == nil {
		c.told = map[int32]signedCall{}
	}
	c.told[p.Rank], c.newlyTold = signedCall{callID{h[0], h[1]}, signatureOf(h).Family()}, true
	return true
}

func (m *Matcher) checkOtherCalls() (worked bool) {
	c := &m.otherCalls
	// Calls that the application does not know of have no signature.
	waiting := m.opsWhere(func(o *op) bool { return o.key.Call != 0 && o.item.id <= c.lastID && o.item.Signature.Family() != 0 })
	toldID := c.earlierID
	c.lastID, c.earlierID, c.arrivals, c.newlyTold = m.lastID, c.lastID, m.unexpected.arrivals, false
	if c.reset(); len(waiting) > 0 {
		m.failOtherCalls(waiting)
		m.tellPeers(waiting, toldID)
	}
	return true // so that the engine arms again before it sleeps
}

func (m *Matcher) failOtherCalls(waiting []*op) {
	known := map[callID]map[typesig.Signature]int32{} // a world rank for each family
	note := func(worldRank int32, call signedCall) {
		if known[call.callID] == nil {
			known[call.callID] = map[typesig.Signature]int32{}
		}
		known[call.callID][call.family] = worldRank
	}
	for rank, call := range m.otherCalls.told {
		note(rank, call)
	}
	for _, msg := range m.unexpected.exact.where(func(msg *Message) bool { return msg.key.Call != 0 }) {
		note(msg.item.peer, signedCall{callID{msg.key.Context, msg.key.Call}, msg.item.signature.Family()})
	}
	for _, o := range waiting {
		for family, rank := range known[callID{o.key.Context, o.key.Call}] {
			if !o.item.isFinished() && family != o.item.Signature.Family() {
				m.cancelOp(o, otherCallError{inOtherCall(rank)})
			}
		}
	}
}

// tellPeers sends each peer the call of the latest operation that waits for it, among those after toldID.
func (m *Matcher) tellPeers(waiting []*op, toldID uint64) {
	latest := map[int32]*op{}
	for _, o := range waiting {
		if s, other := &o.item, latest[o.item.Peer]; !s.isFinished() && s.id > toldID && (other == nil || s.id > other.item.id) {
			latest[s.Peer] = o
		}
	}
	for rank, o := range latest {
		if p := m.remotes[rank]; p != nil && int(rank) != m.config.Rank && !o.item.isFinished() {
			var header btl.Header
			o.key.encode(&header, waitingFrame, 0, o.item.Signature)
			m.send(p, header, nil)
		}
	}
}
