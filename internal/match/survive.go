package match

import (
	"errors"
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/request"
)

// In a job that outlives deaths, a context can fail in two ways.
//
// It is broken on a rank once a death has failed a collective call there. The ranks may
// no longer be in step, so that rank gives up all its calls, pending and to come, in one
// notice. Only calls that still need it fail elsewhere, and so break the context in turn.
//
// It is revoked when the layer above says so, and then every operation on it fails.

// Survivor is that layer. Its methods run inside the engine.
type Survivor interface {
	// Unacknowledged returns why a receive from any source cannot wait, or nil.
	Unacknowledged(context uint64) error
	// Broken comes before any peer or operation learns that a context is.
	Broken(context uint64, cause error)
	// RevokedByPeer says that an operation has met a peer's revocation.
	RevokedByPeer(context uint64)
	// Finalizing says that a peer will post nothing more.
	Finalizing(rank int)
}

// PairCall marks a call between two members, which is outside the order of the others,
// and so goes on in a broken context.
const PairCall = 3 << 62

func isInOrder(call uint64) bool { return call != 0 && call&PairCall != PairCall }

// refusedAsRevoked in a cancelledFrame means that the receiver drops the offer unasked.
const refusedAsRevoked = 1

// Revoke ends every unmatched operation on a context with cause, and all those to come.
func (m *Matcher) Revoke(context uint64, cause error) {
	f := &m.failures
	if f.revoked == nil {
		f.revoked = map[uint64]error{}
	}
	f.revoked[context], f.anyAbandoned, f.anyReported = cause, true, true
	m.cancelWhere(cause, func(o *op) bool { return o.key.Context == context })
	for _, msg := range m.unexpected.exact.where(func(msg *Message) bool { return msg.key.Context == context }) {
		m.unexpected.remove(msg)
		m.refuse(m.remotes[msg.item.peer], &msg.item)
		m.unexpected.recycle(msg)
	}
}

func (m *Matcher) cancelWhere(cause error, match func(*op) bool) {
	for _, o := range m.opsWhere(match) {
		if !o.item.isFinished() {
			m.cancelOp(o, cause)
		}
	}
}

// refuse drops a message on a revoked context. A sender that waits for it fails.
func (m *Matcher) refuse(p *remote, a *arrival) {
	if a.sendID == 0 {
		m.returnCredit(p, a.bytes)
		return
	}
	p.removeReceivedOffer(a.offerID())
	m.peers.SendBatched(p.Peer, peer.Header(cancelledFrame, a.offerID(), refusedAsRevoked, 0), nil)
}

func (m *Matcher) onRefused(p *remote, sendID uint64) {
	o := p.sentOffer(sendID)
	if o == nil { // it has been pushed
		return
	}
	context := o.key.Context
	o.item.cancelling = true // so that it is not pushed meanwhile
	m.config.Survivor.RevokedByPeer(context)
	m.endTransfer(p, o, errs.New(errs.ErrRevoked, "world rank %d has found the communicator revoked", p.Rank))
}

// contextFailure returns why no operation with key can start, or nil.
func (m *Matcher) contextFailure(key *Envelope) error {
	if m.config.Survivor == nil {
		return nil
	}
	if err := m.failures.revoked[key.Context]; err != nil {
		return err
	}
	if c := m.contexts.byContext[key.Context]; c != nil && isInOrder(key.Call) {
		return c.abandoned[allCalls]
	}
	return nil
}

// dropsArrival disposes of a message that no receive will take, if it is one.
func (m *Matcher) dropsArrival(p *remote, key *Envelope, a *arrival) bool {
	switch {
	case m.failures.revoked[key.Context] != nil:
		m.refuse(p, a)
	case key.Call != 0 && m.shouldDiscard(key), m.config.Survivor != nil && m.isBreak(allCalls, m.reportedFailure(p, key)):
		m.discard(p, a)
	default:
		return false
	}
	return true
}

// failsContext reports whether a call's failure is one of its whole context, and sees to that.
func (m *Matcher) failsContext(context, call uint64, cause error) bool {
	// If the call is a constructor's, others may have sent on a context that will never open.
	m.contexts.hasUnopened = m.contexts.hasUnopened || m.contexts.expected > 0
	if errors.Is(cause, errs.ErrRevoked) {
		m.config.Survivor.RevokedByPeer(context)
	}
	if m.contextFailure(&Envelope{Context: context, Call: call}) != nil {
		return true
	}
	c := m.contexts.byContext[context]
	if c == nil || !isInOrder(call) || !errors.Is(cause, errs.ErrProcFailed) {
		return false
	}
	if c.abandoned == nil {
		c.abandoned, c.firstCause = map[uint64]error{}, cause
	}
	c.abandoned[allCalls], m.failures.anyAbandoned, m.failures.anyReported = cause, true, true
	m.config.Survivor.Broken(context, cause)
	m.notifyMembers(c, context, allCalls, cause)
	inOrder := func(key *Envelope) bool { return key.Context == context && isInOrder(key.Call) }
	m.cancelWhere(cause, func(o *op) bool { return inOrder(&o.key) })
	m.discardMessages(m.collectiveMessages(inOrder))
	return true
}

// isBreak reports whether a notice says that its sender's context is broken.
func (m *Matcher) isBreak(call uint64, cause error) bool {
	return m.config.Survivor != nil && call == allCalls && errors.Is(cause, errs.ErrProcFailed)
}

// onBreak fails the receives from p at once, since what it sends next is out of step.
func (m *Matcher) onBreak(p *remote, context uint64, cause error) {
	m.failures.anyAbandoned = true
	m.cancelWhere(cause, func(o *op) bool {
		return o.key.Context == context && isInOrder(o.key.Call) && o.item.Peer == p.Rank && o.isQueued()
	})
}

// wildcardFailure returns why a receive from any source cannot be posted, or nil.
func (m *Matcher) wildcardFailure(post *Post) error {
	if err := m.failures.revoked[post.Context]; err != nil || !post.Blocking {
		return err
	}
	return m.config.Survivor.Unacknowledged(post.Context)
}

// dropOffersOf follows a death. The data of an unexpected offer can no longer come, so it
// would fail a receive from any source however long after. Later messages go too, since they
// must not overtake it.
func (m *Matcher) dropOffersOf(rank int32) {
	messages := m.unexpected.inOrder(func(msg *Message) bool { return msg.item.peer == rank && msg.key.Call == 0 })
	if first := slices.IndexFunc(messages, func(msg *Message) bool { return msg.item.sendID != 0 }); first >= 0 {
		m.discardMessages(messages[first:])
	}
}

// failBlockedWildcards follows a death.
func (m *Matcher) failBlockedWildcards() {
	for _, o := range m.posted.where(func(o *op) bool { return o.item.Peer == AnySource && o.item.Blocking }) {
		if err := m.config.Survivor.Unacknowledged(o.key.Context); err != nil {
			m.cancelOp(o, err)
		}
	}
}

// IsUnmatched reports whether r is that of a receive from any source that has no message yet.
func (*Matcher) IsUnmatched(r *request.Record) bool {
	o, pending := r.Pending.(*op)
	return pending && o.isQueued()
}

// Close makes f decline every operation.
func (f *FastPath) Close() { f.peers = nil }

// survivingReceiver is the receiver of a job in which a peer may be given up while its
// btl still hears it. So nothing of such a peer's is matched, and no btl is left holding
// a receive's buffer.
type survivingReceiver struct{ receiver }

func (r *survivingReceiver) Deliver(rank int, h *btl.Header, payload []byte) {
	if remotes := r.matcher.remotes; uint(rank) < uint(len(remotes)) && remotes[rank] != nil && remotes[rank].Failure != nil {
		r.Receiver.Deliver(rank, h, payload)
	} else {
		r.receiver.Deliver(rank, h, payload)
	}
}

func (*survivingReceiver) Place(int, *btl.Header, int) []byte { return nil }
