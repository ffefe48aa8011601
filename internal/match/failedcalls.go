package match

// callID names a collective call or, with allCalls, every call on a communicator.
type callID struct{ context, call uint64 }

func (id callID) key() Envelope { return Envelope{Context: id.context, Call: id.call}.with(wholeCall) }

// noteFailed has the operations of a call that this rank or a peer has abandoned ended
// before the engine is left.
func (m *Matcher) noteFailed(id callID) {
	f := &m.failures
	if f.failed = append(f.failed, id); len(f.failed) == 1 {
		m.engine.Defer(&f.endFailed)
	}
}

func (m *Matcher) endFailedCalls() {
	failed := m.failures.failed
	m.failures.failed = nil
	for _, id := range failed {
		m.endFailedCall(id)
	}
}

func (m *Matcher) endFailedCall(id callID) {
	var abandoned error
	if c := m.contexts.byContext[id.context]; c != nil {
		abandoned = c.abandoned[id.call]
	}
	for _, o := range m.opsOfCall(id) {
		if o.item.isFinished() {
			continue
		}
		cause := abandoned
		if cause == nil && o.isQueued() && o.item.Peer != AnySource {
			cause = m.sourceFailure(m.remotes[o.item.Peer], &o.key)
		}
		if cause != nil {
			m.cancelOp(o, cause)
		}
	}
	if abandoned != nil {
		m.discardMessages(m.unexpected.ofCall(id))
	}
}

// opsOfCall returns the pending operations of a call. Ending one may finish another,
// by flushing a backlog.
func (m *Matcher) opsOfCall(id callID) []*op {
	if id.call == allCalls {
		return m.opsWhere(func(o *op) bool { return o.key.Context == id.context && o.key.Call != 0 })
	}
	m.moveAllToPosted()
	if !m.failures.opsIndexed {
		m.failures.opsIndexed = true
		for _, o := range m.opsWhere(func(o *op) bool { return o.key.Call != 0 }) {
			m.indexOp(o)
		}
	}
	return m.failures.ops.items(id.key())
}

func (m *Matcher) indexOp(o *op) {
	o.item.inCall = &node[*op]{key: o.key.with(wholeCall), item: o}
	m.failures.ops.push(o.item.inCall)
}

func (m *Matcher) unindexOp(o *op) {
	m.failures.ops.remove(o.item.inCall)
	o.item.inCall = nil
}
