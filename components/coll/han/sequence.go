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
	// direct has the blocks of a Gatherv or Scatterv that no leader handles. They run beside
	// the steps, so that one which never comes cannot keep a step from finding out why.
	direct []transfer

	// These serve the nonblocking form.
	ofStep, ofDirect pending
	stepsOver        bool
	err              error // the first
	beginFunc        func()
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
		s.beginFunc, s.ofStep.ended, s.ofDirect.ended = s.begin, s.endedInStep, s.endedDirect
	}
	s.levels, s.args = levels, a
	a.SetAlgorithm(string(byLevels))
	operations[a.Operation].byLevels(s)
	return s, nil
}

// recycle drops what refers to the caller's memory.
func (s *sequence) recycle() {
	clear(s.steps)
	clear(s.direct)
	s.ofStep.reset()
	s.ofDirect.reset()
	s.reset()
	s.levels, s.args, s.steps, s.direct, s.next, s.stepsOver = nil, nil, s.steps[:0], s.direct[:0], 0, false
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
