package mpi

import (
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
)

// fastPath takes a communicator's sends and nonblocking receives straight to its
// match.FastPath, and holds the parts that its requests share. Comm.send and
// Comm.startPlain are the general versions.
type fastPath struct {
	// open is false if the communicator is freed or revoked, or its calls need extra checks or changes.
	open     atomic.Bool
	matcher  match.FastPath
	requests request.Slab[Request] // guarded by the engine
	calls    *callInfos            // nil until the first request; guarded by the engine
	success  request.Outcome
}

func (f *fastPath) init(c *Comm) {
	f.open.Store(c.session.buffers == nil && !c.session.syncSends)
	f.matcher = c.rank.Matcher.FastPath(c.core.Context, c.core.Rank, c.peers)
	f.success.Result = request.Nothing
}

// callInfos describes the nonblocking calls of one communicator.
type callInfos struct {
	messages    [match.Recv + 1]callInfo // by kind
	collectives [dispatch.OperationCount]callInfo
}

// callInfos runs inside the engine.
func (c *Comm) callInfos() *callInfos {
	if c.fast.calls == nil {
		c.fast.calls = c.newCallInfos()
	}
	return c.fast.calls
}

func (c *Comm) newCallInfos() *callInfos {
	infos := new(callInfos)
	for kind, call := range [...]calls.ID{
		match.Send: calls.Isend, match.SynchronousSend: calls.Issend, match.ReadySend: calls.Irsend, match.Recv: calls.Irecv,
	} {
		infos.messages[kind] = callInfo{comm: c, call: call, operation: c.rank.Matcher}
	}
	for op := range coll.Operations() {
		infos.collectives[op] = callInfo{comm: c, call: calls.Collective(op, coll.Nonblocking), operation: collectiveOperation{}}
	}
	return infos
}

// isFast is the one gate before every fast path. Any other call goes
// through Comm.enter, which says why the communicator is unusable, and the checks.
func (c *Comm) isFast() bool { return c != nil && c.fast.open.Load() && !c.rank.Finalized() }

func (c *Comm) collectiveRequest(op coll.Operation) *Request {
	if !c.engine.TryEnter() {
		return newRequest(c, calls.Collective(op, coll.Nonblocking), collectiveOperation{})
	}
	r := c.fast.requests.New()
	r.callInfo, r.record.Outcome = &c.callInfos().collectives[op], &c.fast.success
	c.engine.Leave()
	return r
}

func (c *Comm) standardSend(b Buffer, dest, tag int) error {
	if !c.isFast() || !c.engine.TryEnter() {
		return c.send(calls.Send, match.Send, b, dest, tag)
	}
	c.rank.Calls.Add(calls.Send)
	if c.fast.matcher.Send(b, dest, tag) {
		c.engine.Leave()
		return nil
	}
	var p match.Post
	err := c.describe(&p, calls.Send, match.Send, b, dest, tag)
	if err != nil || p.Peer == ProcNull {
		c.engine.Leave()
	} else {
		_, err = c.rank.Matcher.PerformInside(&p)
	}
	return c.wrap(calls.Send, err)
}

// start makes the request of a nonblocking receive, or of a send that is not buffered.
func (c *Comm) start(call calls.ID, kind match.Kind, b Buffer, peer, tag int) *Request {
	if !c.isFast() || !c.engine.TryEnter() {
		return c.startPlain(call, kind, b, peer, tag)
	}
	c.rank.Calls.Add(call)
	r := c.fast.requests.New()
	r.callInfo = &c.callInfos().messages[kind]
	switch {
	case kind == match.Recv && c.fast.matcher.Receive(&r.record, b, peer, tag, uint8(call)):
	case kind == match.Send && c.fast.matcher.Send(b, peer, tag):
		r.record.Outcome = &c.fast.success
		r.record.Event.Set()
	default:
		r.startInside(kind, b, peer, tag)
	}
	c.engine.Leave()
	return r
}

// startInside starts what match.FastPath has declined.
func (r *Request) startInside(kind match.Kind, b Buffer, peer, tag int) {
	c := r.comm
	r.record.Outcome = c.rank.Requests.NewOutcome()
	var p match.Post
	switch err := c.describe(&p, r.call, kind, b, peer, tag); {
	case err != nil:
		r.fail(err)
	case p.Peer == ProcNull:
		c.skipProcNull(&r.record, kind)
	default:
		if c.mayBePending(&p) {
			r.callInfo = &callInfo{comm: c, call: r.call, operation: r.operation, fromAnySource: true}
		}
		c.rank.Matcher.StartInside(&r.record, &p)
	}
}
