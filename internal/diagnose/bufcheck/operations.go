package bufcheck

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

type message struct {
	owner
	matcher *match.Matcher
	post    match.Post
}

// Message returns a send or receive whose buffer is checked.
func (c *Checker) Message(call calls.ID, m *match.Matcher, p *match.Post) request.Startable {
	op := &message{owner: owner{Operation: m, checker: c, call: call}, matcher: m, post: *p}
	if buffers := []datatype.Buffer{p.Data.Buffer}; p.Kind.IsSend() {
		op.send = buffers
	} else {
		op.recv = buffers
	}
	return op
}

// Start has a receive go into a copy of its buffer, so that any change before its end
// is the application's.
func (m *message) Start(r *request.Record) error {
	if !m.acquire(r, true) {
		return nil
	}
	p := m.post
	var deliver func()
	if !p.Kind.IsSend() {
		p.Data = clone(m.post.Data.Buffer).Span()
		deliver = func() { datatype.Copy(m.post.Data, p.Data.Slice(0, r.Bytes)) }
	}
	p.Then = &progress.Task{Run: func() {
		m.complete(deliver)
		failed := m.CheckErr() != nil
		if m.checker.reporter.Complete(r, r.Err); failed {
			m.checker.reporter.NoteFailure()
		}
	}}
	m.matcher.Start(r, &p)
	return nil
}

// clone returns a copy of b, with its type, in fresh memory.
func clone(b datatype.Buffer) datatype.Buffer {
	if b.Len() == 0 {
		return b
	}
	// Data may lie beyond its type's extent, by an amount that only View knows.
	for room := max(b.Len(), (b.Count()-1)*b.Type().Extent()); ; room *= 2 {
		if copied := datatype.View(make([]byte, room), b.Count(), b.Type()); copied.Err() == nil {
			datatype.Copy(copied.Span(), b.Span())
			return copied
		}
	}
}

type collective struct {
	owner
	inner   request.Startable
	args    *coll.Args
	refused func()
}

// buffersOf returns the buffers that a collective only reads, and those that it writes.
func buffersOf(a *coll.Args, isRoot bool) (send, recv []datatype.Buffer) {
	send, recv = append(slices.Clone(a.SendBlocks), a.Send), append(slices.Clone(a.RecvBlocks), a.Recv)
	if a.Operation == coll.Bcast && isRoot {
		return recv, nil
	}
	return send, recv
}

// CheckCollective is CheckReceive for a blocking collective.
func (c *Checker) CheckCollective(a *coll.Args, isRoot bool) error {
	_, recv := buffersOf(a, isRoot)
	return c.CheckReceive(recv...)
}

// Collective returns inner, a collective with these arguments, with its buffers checked. refused is
// called for each Start that does not reach inner.
func (c *Checker) Collective(call calls.ID, a *coll.Args, isRoot bool, inner request.Startable, refused func()) request.Startable {
	op := &collective{owner: owner{Operation: inner, checker: c, call: call}, inner: inner, args: a, refused: refused}
	op.send, op.recv = buffersOf(a, isRoot)
	return op
}

func (k *collective) Start(r *request.Record) error {
	if !k.acquire(r, false) {
		k.refused()
		return nil
	}
	k.args.OnFinish(func(error) { k.complete(nil) })
	return k.inner.Start(r)
}

type both struct {
	owner
	inner request.Startable
}

// Both returns inner, which does a send and a receive at once, with their buffers checked.
// inner calls completing inside the engine, just before it completes.
func (c *Checker) Both(call calls.ID, inner request.Startable, send, recv *match.Post) (_ request.Startable, completing func()) {
	op := &both{owner: owner{Operation: inner, checker: c, call: call}, inner: inner}
	// A copy's memory is reused as soon as it is sent.
	if send.Peer != coll.ProcNull && call != calls.IsendrecvReplace {
		op.send = []datatype.Buffer{send.Data.Buffer}
	}
	if recv.Peer != coll.ProcNull {
		op.recv = []datatype.Buffer{recv.Data.Buffer}
	}
	return op, func() { op.complete(nil) }
}

func (b *both) Start(r *request.Record) error {
	if !b.acquire(r, false) {
		return nil
	}
	return b.inner.Start(r)
}
