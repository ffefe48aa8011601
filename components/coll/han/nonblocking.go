package han

import (
	"cmp"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// startByLevels runs a sequence without waiting. All that follows it runs inside the engine.
func (m *module) startByLevels(a *coll.Args) error {
	s, err := m.plan(a)
	if err == nil {
		a.Go(s.beginFunc)
	}
	return err
}

func (s *sequence) begin() {
	s.args.Hold()
	s.ofDirect.post(s.args, s.direct)
	s.advance()
}

// advance runs steps until one has to wait.
func (s *sequence) advance() {
	for s.err == nil && s.next < len(s.steps) {
		step := &s.steps[s.next]
		switch s.next++; {
		case step.local != nil:
			s.err = step.local(s)
		case step.child.On != nil:
			s.ofStep.count = 1
			s.args.StartChild(step.child, s.ofStep.ended)
			return
		default:
			s.ofStep.post(s.args, step.transfers)
			return
		}
	}
	if s.stepsOver = true; s.ofDirect.count == 0 {
		s.finish()
	} else if s.err != nil {
		s.args.Abandon(s.err)
	}
}

func (s *sequence) endedInStep(err error) {
	s.err = cmp.Or(s.err, err)
	if s.ofStep.count--; s.ofStep.count == 0 {
		s.advance()
	}
}

func (s *sequence) endedDirect(err error) {
	s.err = cmp.Or(s.err, err)
	if s.ofDirect.count--; s.ofDirect.count == 0 && s.stepsOver {
		s.finish()
	}
}

func (s *sequence) finish() {
	a, err := s.args, s.err
	if err == nil {
		s.recycle()
	}
	a.FinishHeld(err)
}

// pending is transfers, or a child, that a sequence waits for.
type pending struct {
	count     int
	transfers []coll.Transfer
	ended     func(error) // a method value, made once
}

func (p *pending) post(a *coll.Args, transfers []transfer) {
	if p.count = len(transfers); cap(p.transfers) < p.count {
		p.transfers = make([]coll.Transfer, p.count)
	}
	p.transfers = p.transfers[:max(len(p.transfers), p.count)]
	for i, t := range transfers {
		posted := &p.transfers[i]
		posted.Peer, posted.Tag, posted.Data, posted.Done = t.peer, t.tag, t.data.Span(), p.ended
		if t.send {
			a.PostSend(posted)
		} else {
			a.PostRecv(posted)
		}
	}
}

// reset drops what refers to the caller's memory.
func (p *pending) reset() {
	for i := range p.transfers {
		p.transfers[i].Data = datatype.Span{}
	}
	p.transfers = p.transfers[:0]
}
