package match

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
)

// A rank that abandons a collective call sends a notice to the members of the
// communicator that it is connected to, and to the others when they connect, as any
// that waits for it will.

// allCalls in a notice means that the sender has freed a communicator after a failure,
// or that its context is broken: see survive.go.
const allCalls = 0

type peerCall struct {
	rank int32
	call uint64
}

// failures is the matcher's state for abandoned calls, beyond each communicator's.
type failures struct {
	// The usual paths look no further while these are false.
	anyAbandoned, anyReported bool

	// revoked has the cause for each such context, for good: a message may come at any time.
	revoked map[uint64]error

	// closed is the latest communicators that were freed after a failure, if some of
	// their members were not yet connected.
	closed []closedCommunicator

	// ops has the collective operations under their call, from the first failure on, so
	// that ending a call costs the same however much else is pending.
	ops        table[*node[opState]] // not *op: an alias in its own cycle crashes the compiler
	opsIndexed bool

	failed    []callID // those that endFailed has yet to see
	endFailed progress.Task
}

type closedCommunicator struct {
	context uint64
	communicator
}

// keptClosed bounds failures.closed. Beyond it, the members of the oldest are connected
// to, which is costly in a large job.
const keptClosed = 16

// reportedError is a cause of failure that another rank reported. It is passed on
// unchanged, so that every rank names the one where the call first failed.
type reportedError struct {
	class error
	text  string
	freed bool // the rank has freed the communicator; the failure was in any of its calls
}

func (e *reportedError) Error() string { return e.text }
func (e *reportedError) Unwrap() error { return e.class }

// IsAbandonedByPeer reports whether err is another rank's reason for abandoning that very call.
func IsAbandonedByPeer(err error) bool {
	reported, is := errors.AsType[*reportedError](err)
	return is && !reported.freed
}

// Abandon gives up a collective call. Its unmatched operations end with cause,
// what arrives for it later is dropped, and peers stop waiting for this rank.
func (m *Matcher) Abandon(context, call uint64, cause error) {
	c := m.contexts.byContext[context]
	if m.stopped != nil || c != nil && c.abandoned[call] != nil || m.config.Survivor != nil && m.failsContext(context, call, cause) {
		return
	}
	m.failures.anyAbandoned = true
	if c == nil { // the call raced with Free
		for _, o := range m.opsOfCall(callID{context, call}) {
			if !o.item.isFinished() {
				m.cancelOp(o, cause)
			}
		}
		return
	}
	if c.abandoned == nil {
		c.abandoned, c.firstCause = map[uint64]error{}, cause
	}
	c.abandoned[call] = cause
	// The notice goes first: a peer whose offer is cancelled must not wait for another.
	m.notifyMembers(c, context, call, cause)
	m.noteFailed(callID{context, call})
}

// notifyMembers sends a notice to the connected members, and reports whether those are all.
func (m *Matcher) notifyMembers(c *communicator, context, call uint64, cause error) (all bool) {
	all = true
	header, text := m.notice(context, call, cause)
	for rank := range m.members(c.local, c.remote) {
		if p := m.remotes[rank]; p != nil {
			m.peers.Send(p.Peer, header, text)
		} else if int(rank) != m.config.Rank {
			all = false
		}
	}
	return all
}

// members yields the ranks of the groups, or of the world if the first is nil.
func (m *Matcher) members(first, second []int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for rank := int32(0); first == nil && int(rank) < len(m.remotes); rank++ {
			if !yield(rank) {
				return
			}
		}
		for _, group := range [...][]int32{first, second} {
			for _, rank := range group {
				if !yield(rank) {
					return
				}
			}
		}
	}
}

func (m *Matcher) notice(context, call uint64, cause error) (btl.Header, []byte) {
	text := cause.Error()
	switch _, passedOn := errors.AsType[*reportedError](cause); {
	case call == allCalls && !m.isBreak(call, cause):
		text = fmt.Sprintf("world rank %d freed the communicator after a failure: %s", m.config.Rank, text)
	case !passedOn:
		text = fmt.Sprintf("the call failed on world rank %d: %s", m.config.Rank, text)
	}
	return peer.Header(abandonFrame, context, call, uint64(errs.FailureCode(cause))), []byte(text[:min(len(text), btl.MinPayload)])
}

// notifyClosed stops the members from waiting for this rank in any call on c.
func (m *Matcher) notifyClosed(context uint64, c *communicator) {
	if m.failures.revoked[context] != nil || m.notifyMembers(c, context, allCalls, c.firstCause) {
		return
	}
	f := &m.failures
	f.closed = append(f.closed, closedCommunicator{context, communicator{local: c.local, remote: c.remote, firstCause: c.firstCause}})
	if len(f.closed) > keptClosed {
		for rank := range m.members(f.closed[0].local, f.closed[0].remote) {
			m.remote(rank)
		}
		f.closed = slices.Delete(f.closed, 0, 1)
	}
}

// sendEarlierNotices sends a new peer the notices that it has missed.
func (m *Matcher) sendEarlierNotices(p *remote) {
	if !m.failures.anyAbandoned {
		return
	}
	notify := func(context, call uint64, cause error) {
		header, text := m.notice(context, call, cause)
		m.peers.Send(p.Peer, header, text)
	}
	for context, c := range m.contexts.byContext {
		if c.abandoned != nil && c.has(p.Rank) {
			for call, cause := range c.abandoned {
				notify(context, call, cause)
			}
		}
	}
	for _, c := range m.failures.closed {
		if c.has(p.Rank) {
			notify(c.context, allCalls, c.firstCause)
		}
	}
}

func (m *Matcher) onAbandon(p *remote, h *btl.Header, text []byte) (valid bool) {
	context, class := h[0], errs.Code(h[2]).Class()
	if class == nil {
		return false
	}
	c := m.contexts.byContext[context]
	if c == nil {
		if m.contexts.expected == 0 {
			return true
		}
		c = new(communicator)
		m.contexts.byContext[context], m.contexts.hasUnopened = c, true
	}
	if c.reported == nil {
		c.reported = map[peerCall]error{}
	}
	broken := m.isBreak(h[1], class)
	cause := &reportedError{class, string(text), h[1] == allCalls && !broken}
	c.reported[peerCall{p.Rank, h[1]}], m.failures.anyReported = cause, true
	if broken {
		m.onBreak(p, context, cause)
	} else {
		m.noteFailed(callID{context, h[1]})
	}
	return true
}

// sourceFailure returns why no further message with key can come from p, or nil.
func (m *Matcher) sourceFailure(p *remote, key *Envelope) error {
	if m.failures.anyReported {
		return m.reportedFailure(p, key)
	}
	return p.Failure
}

func (m *Matcher) reportedFailure(p *remote, key *Envelope) error {
	if err := m.contextFailure(key); err != nil {
		return err
	}
	c := m.contexts.byContext[key.Context]
	if key.Call == 0 || c == nil || c.reported == nil {
		return p.Failure
	}
	ofAll := c.reported[peerCall{p.Rank, allCalls}]
	if !isInOrder(key.Call) && m.isBreak(allCalls, ofAll) {
		ofAll = nil
	}
	return cmp.Or(c.reported[peerCall{p.Rank, key.Call}], ofAll, p.Failure)
}

// shouldDiscard reports whether a collective message is for an abandoned call or a closed
// context.
func (m *Matcher) shouldDiscard(key *Envelope) bool {
	switch c := m.contexts.byContext[key.Context]; {
	case c != nil && c.open:
		return c.abandoned[key.Call] != nil
	case m.contexts.expected > 0:
		m.contexts.hasUnopened = true
		return false
	}
	return true
}
