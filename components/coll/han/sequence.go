package han

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// sequence is one rank's steps in a call that goes level by level. They are listed first,
// and then run one after another, in whichever form.
type sequence struct {
	*levels
	*component
	args *coll.Args
	scratch

	steps []step
	next  int

	// pending counts the transfers and children of the current step, and err is the first failure.
	pending   int
	err       error
	transfers []coll.Transfer
	// These are method values, made once.
	beginFunc func()
	endedFunc func(error)
}

// step is local work if that is set, or else a child if it has a target, or else transfers.
type step struct {
	local     func(*sequence) error
	child     coll.Child
	transfers []transfer
}

type transfer struct {
	peer, tag int
	data      datatype.Buffer
	send      bool
}

// do adds local work, which may add further steps.
func (s *sequence) do(work func(*sequence) error) { s.steps = append(s.steps, step{local: work}) }

// withinNode adds a child among the ranks of this node, of which the leader is rank 0.
func (s *sequence) withinNode(child coll.Child) {
	child.On = s.within
	s.steps = append(s.steps, step{child: child})
}

// acrossNodes adds, on a leader, a child among the leaders, whose ranks are their nodes.
func (s *sequence) acrossNodes(child coll.Child) {
	if s.leads() {
		child.On = s.across
		s.steps = append(s.steps, step{child: child})
	}
}

// exchange adds transfers that run at once.
func (s *sequence) exchange(transfers []transfer) {
	if len(transfers) > 0 {
		s.steps = append(s.steps, step{transfers: transfers})
	}
}

// pass adds a message from one rank to another, unless they are the same.
func (s *sequence) pass(from, to int, data datatype.Buffer) {
	switch {
	case from == to:
	case s.rank == from:
		s.exchange(append(s.transferLists.take(1)[:0], transfer{peer: to, data: data, send: true}))
	case s.rank == to:
		s.exchange(append(s.transferLists.take(1)[:0], transfer{peer: from, data: data}))
	}
}

func (m *module) plan(a *coll.Args) (*sequence, error) {
	levels, err := m.levels()
	if err != nil {
		return nil, err
	}
	s, _ := m.idleSequences.Get().(*sequence)
	if s == nil {
		s = &sequence{component: m.component}
		s.beginFunc, s.endedFunc = s.begin, s.ended
	}
	s.levels, s.args = levels, a
	a.SetAlgorithm(string(byLevels))
	operations[a.Operation].byLevels(s)
	return s, nil
}

// recycle drops what refers to the caller's memory.
func (s *sequence) recycle() {
	clear(s.steps)
	for i := range s.transfers {
		s.transfers[i].Data = datatype.Span{}
	}
	s.transfers = s.transfers[:0]
	s.reset()
	s.levels, s.args, s.steps, s.next = nil, nil, s.steps[:0], 0
	s.idleSequences.Put(s)
}

// exchangesAtOnce reports whether a step of op may have several transfers, which only the
// nonblocking form can run.
func exchangesAtOnce(op coll.Operation) bool { return op == coll.Gatherv || op == coll.Scatterv }

func (m *module) runByLevels(a *coll.Args) error {
	if exchangesAtOnce(a.Operation) {
		return coll.Block(m.startByLevels)(a)
	}
	s, err := m.plan(a)
	for ; err == nil && s.next < len(s.steps); s.next++ {
		switch step := &s.steps[s.next]; {
		case step.local != nil:
			err = step.local(s)
		case step.child.On != nil:
			err = a.RunChild(step.child)
		case step.transfers[0].send:
			err = a.SendTo(step.transfers[0].peer, 0, step.transfers[0].data.Span())
		default:
			err = a.RecvFrom(step.transfers[0].peer, 0, step.transfers[0].data.Span())
		}
	}
	if err == nil {
		s.recycle()
	}
	return err
}

func (m *module) startByLevels(a *coll.Args) error {
	s, err := m.plan(a)
	if err == nil {
		a.Go(s.beginFunc)
	}
	return err
}

func (s *sequence) begin() {
	s.args.Hold()
	s.advance()
}

// advance runs steps until one has to wait. It runs inside the engine.
func (s *sequence) advance() {
	for s.err == nil && s.next < len(s.steps) {
		step := &s.steps[s.next]
		switch s.next++; {
		case step.local != nil:
			s.err = step.local(s)
		case step.child.On != nil:
			s.pending = 1
			s.args.StartChild(step.child, s.endedFunc)
			return
		default:
			s.post(step.transfers)
			return
		}
	}
	a, err := s.args, s.err
	if err == nil {
		s.recycle()
	}
	a.FinishHeld(err)
}

func (s *sequence) post(transfers []transfer) {
	if s.pending = len(transfers); cap(s.transfers) < s.pending {
		s.transfers = make([]coll.Transfer, s.pending)
	}
	s.transfers = s.transfers[:max(len(s.transfers), s.pending)]
	for i, t := range transfers {
		posted := &s.transfers[i]
		posted.Peer, posted.Tag, posted.Data, posted.Done = t.peer, t.tag, t.data.Span(), s.endedFunc
		if t.send {
			s.args.PostSend(posted)
		} else {
			s.args.PostRecv(posted)
		}
	}
}

func (s *sequence) ended(err error) {
	if s.err == nil {
		s.err = err
	}
	if s.pending--; s.pending == 0 {
		s.advance()
	}
}
