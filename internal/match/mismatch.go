package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

const mismatchAdvice = "set mpi_check_collectives=true to see what each rank passed"

// checkCollective compares a collective's message with a receive that expects another
// size or signature.
func (m *Matcher) checkCollective(a *arrival, room int, expected typesig.Signature) error {
	sameCall := a.signature.WithLabel(0) == expected.WithLabel(0)
	if sameCall && a.bytes > 0 {
		// Other elements may be the very cause of another size, so they come first.
		if err := m.CheckLabel(a.peer, a.signature.Label(), expected.Label()); err != nil {
			return err
		}
	}
	class := errs.ErrMismatch
	switch {
	case a.bytes == room && sameCall:
		return nil
	case a.bytes == room:
		return inOtherCall(a.peer)
	case a.bytes > room:
		class = errs.ErrTruncate
	}
	return errs.New(class, "world rank %d sent %d bytes where %d were expected; %s", a.peer, a.bytes, room, mismatchAdvice)
}

// CheckLabel refuses a collective's data that would give a wrong result. Of other data
// that is not as expected it warns, once for each pair of labels. It may be called anywhere.
func (m *Matcher) CheckLabel(sender int32, sent, expected typesig.Label) error {
	switch sent.Compare(expected) {
	case typesig.Conflict:
		return errs.New(errs.ErrMismatch, "world rank %d asks for %v, but world rank %d for %v; all ranks of a reduction must pass the same operator and element type",
			sender, sent, m.config.Rank, expected)
	case typesig.Doubtful:
		if _, warned := m.warnedOf.LoadOrStore([2]typesig.Label{sent, expected}, true); !warned {
			m.config.Logger.Warn(fmt.Sprintf("ranks disagree on a collective's data: world rank %d has %v, and this rank %v; the bytes are taken as they are; %s",
				sender, sent, expected, mismatchAdvice))
		}
	}
	return nil
}

// Ranks whose elements differ may choose different algorithms, and then wait for
// messages that never come. So a rank that is idle looks, now and then, at the
// reductions' messages for which it has no receive.
type conflictCheck struct {
	idleTimer
	wanted bool
}

const conflictCheckDelay = 250 * time.Millisecond

// scheduleConflictCheck is called as the engine is about to sleep.
func (m *Matcher) scheduleConflictCheck() {
	c := &m.conflicts
	if c.wanted = c.wanted && m.unexpected.exact.size > 0 && m.stopped == nil; c.wanted {
		c.schedule(conflictCheckDelay, m.engine)
	}
}

func (m *Matcher) failConflictingCalls() (worked bool) {
	// A call's children are told apart by the mask over their messages' source. Those that
	// follow each other may share it, so operators of their own prove nothing.
	type callID struct {
		context, call uint64
		mask          int32
	}
	early := m.unexpected.exact.where(func(msg *Message) bool {
		return msg.key.Call != 0 && msg.item.bytes > 0 && msg.item.signature.Label().IsOfWholeReduction()
	})
	m.conflicts.wanted = len(early) > 0
	m.conflicts.reset()
	labels := map[callID][]arrival{}
	for _, msg := range early {
		id := callID{msg.key.Context, msg.key.Call, msg.key.Source ^ msg.item.peer}
		if !slices.ContainsFunc(labels[id], func(a arrival) bool { return a.signature == msg.item.signature }) {
			labels[id] = append(labels[id], msg.item)
		}
	}
	for _, o := range m.opsWhere(func(o *op) bool { return o.key.Call != 0 }) {
		s := &o.item
		source := s.Peer
		if s.Kind.IsSend() {
			source = int32(m.config.Rank)
		}
		for _, a := range labels[callID{o.key.Context, o.key.Call, o.key.Source ^ source}] {
			if sent, own := a.signature.Label(), s.Signature.Label(); s.record != nil && own.IsOfWholeReduction() && sent.Compare(own) == typesig.Conflict {
				m.cancelOp(o, m.CheckLabel(a.peer, sent, own))
				break
			}
		}
	}
	return true // so that the engine arms again before it sleeps
}
