package match

import (
	"slices"
	"time"

	"github.com/mica-mpi/mica/internal/typesig"
)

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
	type childID struct {
		context, call uint64
		mask          int32
	}
	early := m.unexpected.exact.where(func(msg *Message) bool {
		return msg.key.Call != 0 && msg.item.bytes > 0 && msg.item.signature.Label().IsOfWholeReduction()
	})
	m.conflicts.wanted = len(early) > 0
	m.conflicts.reset()
	labels := map[childID][]arrival{}
	for _, msg := range early {
		id := childID{msg.key.Context, msg.key.Call, msg.key.Source ^ msg.item.peer}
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
		for _, a := range labels[childID{o.key.Context, o.key.Call, o.key.Source ^ source}] {
			if sent, own := a.signature.Label(), s.Signature.Label(); s.record != nil && own.IsOfWholeReduction() && sent.Compare(own) == typesig.Conflict {
				m.cancelOp(o, m.CheckLabel(a.peer, sent, own))
				break
			}
		}
	}
	return true // so that the engine arms again before it sleeps
}
