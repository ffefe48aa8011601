package mpi

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
)

// ledger returns nil unless r's session checks buffers.
func (r *Request) ledger() *ledger {
	if r.isNil() || r.comm.isNil() {
		return nil
	}
	return r.comm.session.ledger
}

// giveBack ends r's ownership of its buffers, now or when it completes.
func (r *Request) giveBack() {
	if l := r.ledger(); l != nil {
		l.watch(r)
	}
}

// checkVacant refuses a blocking receive into memory that a request owns.
func (c *Comm) checkVacant(recv *match.Post) error {
	if c.session.ledger == nil || recv.Peer == ProcNull {
		return nil
	}
	return c.session.ledger.checkVacant(recv.Data.Buffer)
}

// postChecked starts a send or receive under mpi_check_buffers. A receive goes into
// a copy of its buffer, so that any change before its end is the application's.
func (r *Request) postChecked(l *ledger, p match.Post) {
	b := p.Data.Buffer
	n := &loan{send: []Buffer{b}}
	if r.role == receiving {
		n = &loan{recv: []Buffer{b}, recvSealed: true}
	}
	if err := l.lend(r, n); err != nil {
		r.settle(err)
		return
	}
	var deliver func()
	if r.role == receiving {
		p.Data = standIn(b).Span()
		deliver = func() { datatype.Copy(b.Span(), p.Data.Slice(0, r.receipt.Bytes)) }
	}
	core := r.comm.core
	p.Then = &progress.Task{Run: func() {
		l.complete(r, deliver)
		failed := l.fault(r, r.receipt.Err) != nil
		core.Engine.Complete(&r.receipt.Event)
		if failed {
			core.Matcher.NoteFailure()
		}
	}}
	core.Matcher.Start(&r.receipt, &p)
}

// standIn returns a copy of b, with its type, in fresh memory.
func standIn(b Buffer) Buffer {
	if b.Len() == 0 {
		return b
	}
	// Data may lie beyond its type's extent, by an amount that only View knows.
	for room := max(b.Len(), (b.Count()-1)*b.Type().Extent()); ; room *= 2 {
		if twin := View(make([]byte, room), b.Count(), b.Type()); twin.Err() == nil {
			datatype.Copy(twin.Span(), b.Span())
			return twin
		}
	}
}

// loanOf returns the buffers that a collective only reads, and those that it writes.
func (c *Comm) loanOf(a *coll.Args) *loan {
	n := &loan{send: append(slices.Clone(a.SendBlocks), a.Send), recv: append(slices.Clone(a.RecvBlocks), a.Recv)}
	if a.Operation == coll.Bcast && (a.Root == Root || a.Root == c.Rank() && !c.IsInter()) {
		n.send, n.recv = n.recv, nil
	}
	return n
}

// lendCollective gives r the buffers of the call or run that it is about to start.
func (r *Request) lendCollective(l *ledger, a *coll.Args) error {
	err := l.lend(r, r.comm.loanOf(a))
	if err == nil {
		a.OnFinish(func(error) { l.complete(r, nil) })
	}
	return err
}
