package mpi

import (
	"errors"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Isendrecv starts a [Comm.Sendrecv]. The request owns both buffers until both halves are
// complete, and has the status of the receive. Cancel takes back the receive alone.
func (c *Comm) Isendrecv(send Buffer, dest, sendTag int, recv Buffer, source, recvTag int) *Request {
	return c.isendrecv(calls.Isendrecv, send, dest, sendTag, recv, source, recvTag)
}

// IsendrecvReplace starts a [Comm.SendrecvReplace].
func (c *Comm) IsendrecvReplace(b Buffer, dest, sendTag, source, recvTag int) *Request {
	return c.isendrecv(calls.IsendrecvReplace, b, dest, sendTag, b, source, recvTag)
}

func (c *Comm) isendrecv(call calls.ID, send Buffer, dest, sendTag int, recv Buffer, source, recvTag int) *Request {
	op := &sendAndReceive{comm: c}
	var err error
	if op.copied, err = c.prepareSendrecv(&op.send, &op.recv, call, send, dest, sendTag, recv, source, recvTag); err != nil {
		return newRequest(c, call, nil).fail(err)
	}
	op.Operation = c.rank.Matcher
	var operation request.Startable = op
	if checker := c.session.buffers; checker != nil {
		operation, op.completing = checker.Both(call, op, &op.send, &op.recv)
	}
	r := startRequest(c, call, operation)
	r.fromAnySource = c.mayBePending(&op.recv)
	return r
}

// sendAndReceive is the operation of an Isendrecv. The request's record is that of the
// receive, so the matcher cancels that, and reports describe it.
type sendAndReceive struct {
	request.Operation
	comm       *Comm
	send, recv match.Post
	copied     *packedCopy // nil unless the send is of a copy
	completing func()      // nil unless buffers are checked

	// Guarded by the engine.
	received     *request.Record
	sent         request.Record
	sentOutcome  request.Outcome
	afterEach    [2]progress.Task
	halvesActive int
}

func (op *sendAndReceive) Start(r *request.Record) error {
	op.received, op.sent.Outcome, op.halvesActive = r, &op.sentOutcome, len(op.afterEach)
	op.sent.MarkAwaited() // since the application cannot cancel it
	op.comm.engine.Go(func() {
		op.startHalf(&op.afterEach[0], op.recv, r, &op.sent)
		op.startHalf(&op.afterEach[1], op.send, &op.sent, r)
	})
	return nil
}

func (op *sendAndReceive) startHalf(after *progress.Task, p match.Post, own, other *request.Record) {
	matcher := op.comm.rank.Matcher
	after.Run = func() {
		if op.halvesActive--; op.halvesActive == 0 {
			op.complete()
		} else if errors.Is(own.Err, ErrProcFailed) {
			// With one peer dead, the other may be waiting for it too, and never answer.
			matcher.CancelInside(other)
		}
	}
	if p.Then = after; p.Peer == ProcNull {
		own.Result = procNullResult
		op.comm.engine.Defer(after)
	} else {
		matcher.StartInside(own, &p)
	}
}

func (op *sendAndReceive) complete() {
	err := op.sent.Err
	if err == nil && op.copied != nil {
		op.copied.release()
	}
	if err == nil || errors.Is(err, request.ErrCancelled) {
		err = op.received.Err
	}
	if op.completing != nil {
		op.completing()
	}
	op.comm.rank.Requests.Complete(op.received, err)
}
