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
// match.Port, and holds the parts that its requests share. Comm.send and
// Comm.startChecked do the same the plain way.
type fastPath struct {
	// open is false if the communicator's calls need any treatment but the usual.
	open        atomic.Bool
	port        match.Port
	requests    request.Slab[Request]  // guarded by the engine
	messages    [match.Recv + 1]origin // by kind
	collectives []origin               // by operation
	success     request.Outcome
}

func (f *fastPath) init(c *Comm) {
	f.open.Store(c.session.buffers == nil && !c.session.syncSends)
	f.port = c.rank.Matcher.Port(c.core.Context, c.core.Rank, c.peers)
	f.success.Result = request.Nothing
	for kind, call := range [...]calls.ID{
		match.Send: calls.Isend, match.SynchronousSend: calls.Issend, match.ReadySend: calls.Irsend, match.Recv: calls.Irecv,
	} {
		f.messages[kind] = origin{comm: c, call: call, operation: c.rank.Matcher}
	}
	f.collectives = make([]origin, dispatch.OperationCount)
	for op := range coll.Operations() {
		f.collectives[op] = origin{comm: c, call: calls.Collective(op, coll.Nonblocking), operation: collectiveOperation{}}
	}
}

// isFast is the one gate before every fast path. A call that it turns away goes
// through Comm.enter, which says why the communicator is unusable, and the checks.
func (c *Comm) isFast() bool { return c != nil && c.fast.open.Load() && !c.isRetired() }

func (f *fastPath) collectiveRequest(op coll.Operation) *Request {
	return &Request{origin: &f.collectives[op], receipt: request.Receipt{Outcome: &f.success}}
}

func (c *Comm) standardSend(b Buffer, dest, tag int) error {
	if !c.isFast() || viewMismatch(b) != nil || !c.engine.TryEnter() {
		return c.send(calls.Send, match.Send, b, dest, tag)
	}
	c.rank.Calls.Add(calls.Send)
	if c.fast.port.Send(b, dest, tag) {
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
	if !c.isFast() || viewMismatch(b) != nil || !c.engine.TryEnter() {
		return c.startChecked(call, kind, b, peer, tag)
	}
	c.rank.Calls.Add(call)
	r := c.fast.requests.New()
	r.origin = &c.fast.messages[kind]
	switch {
	case kind == match.Recv && c.fast.port.Receive(&r.receipt, b, peer, tag, uint8(call)):
	case kind == match.Send && c.fast.port.Send(b, peer, tag):
		r.receipt.Outcome = &c.fast.success
		r.receipt.Event.Set()
	default:
		r.startInside(kind, b, peer, tag)
	}
	c.engine.Leave()
	return r
}

// startInside starts what the port has declined.
func (r *Request) startInside(kind match.Kind, b Buffer, peer, tag int) {
	c := r.comm
	r.receipt.Outcome = c.rank.Requests.NewOutcome()
	var p match.Post
	switch err := c.describe(&p, r.call, kind, b, peer, tag); {
	case err != nil:
		r.fail(err)
	case p.Peer == ProcNull:
		c.skipProcNull(&r.receipt, kind)
	default:
		c.rank.Matcher.StartInside(&r.receipt, &p)
	}
}
