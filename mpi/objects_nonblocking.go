package mpi

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/object"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// IsendObject starts a [SendObject]. v is encoded before it returns, and may then be changed.
func IsendObject[T any](c *Comm, v T, dest, tag int) *Request {
	encoded, err := object.Encode(v)
	if err != nil {
		return newRequest(c, calls.IsendObject, nil).fail(err)
	}
	c.count(calls.Isend)
	return c.startPlain(calls.IsendObject, match.Send, Slice(encoded), dest, tag)
}

// IrecvObject starts a [RecvObject] into *v, which the request owns until it completes, so
// [Request.Done] serves in a select. *v is replaced whole if an object arrives and decodes,
// and otherwise left alone.
func IrecvObject[T any](c *Comm, v *T, source, tag int) *Request {
	c.count(calls.Irecv)
	op := &objectReceive{comm: c}
	err := c.prepare(&op.post, calls.IrecvObject, match.MatchedProbe, Buffer{}, source, tag)
	if err == nil && v == nil {
		err = errs.New(errs.ErrArg, "the pointer to the object is nil")
	}
	if err != nil {
		return newRequest(c, calls.IrecvObject, nil).fail(err)
	}
	op.Operation, op.decode = c.rank.Matcher, func(encoded []byte) error {
		decoded, err := object.Decode[T](encoded)
		if err == nil {
			*v = decoded
		}
		return err
	}
	r := startRequest(c, calls.IrecvObject, op)
	r.fromAnySource = source == AnySource && c.core.Failures != nil
	return r
}

// objectReceive is a matched probe, a receive and a decoding, on the request's one record.
type objectReceive struct {
	request.Operation
	comm   *Comm
	post   match.Post
	found  match.Found
	next   progress.Task
	decode func(encoded []byte) error
}

func (op *objectReceive) Start(r *request.Record) error {
	op.post.Found, op.post.Then, op.next.Run = &op.found, &op.next, func() { op.receive(r) }
	return op.comm.post(r, &op.post)
}

// receive runs inside the engine, once the probe has ended.
func (op *objectReceive) receive(r *request.Record) {
	rank := op.comm.rank
	if r.Err != nil {
		rank.Requests.Complete(r, r.Err)
		return
	}
	encoded := make([]byte, r.Bytes)
	op.next.Run = func() {
		if r.Err != nil {
			rank.Requests.Complete(r, r.Err)
			return
		}
		// Decoding may take long, and may run the application's code.
		rank.Go(func() {
			err := op.decode(encoded)
			rank.Engine.Go(func() { rank.Requests.Complete(r, err) })
		})
	}
	op.post.Kind, op.post.Data = match.MatchedRecv, Slice(encoded).Span()
	rank.Matcher.StartInside(r, &op.post)
}
