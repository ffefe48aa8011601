package coll

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Call is one collective call in progress. Its messages match only those of the
// same call on other ranks, by peer and tag, in the order posted. A receive
// fails unless its message has exactly its size, and comes from a call with the same
// operation, root, Bytes and, in a reduction, operator and element type.
//
// When a transfer fails, the call is abandoned: its other transfers end soon
// with the same error, as do those of peers that depend on this rank.
type Call opaque.Box[comm.Call]

func (c *Call) open() *comm.Call { return (*opaque.Box[comm.Call])(c).Open() }

// Sequence returns the call's number on its communicator, the same on every rank.
func (c *Call) Sequence() uint64 { return c.open().Sequence }

// SetAlgorithm names the algorithm that serves the call, for metrics. Use a
// fixed set of names, and call it before Finish.
func (c *Call) SetAlgorithm(name string) { c.open().Algorithm = name }

// Label returns a number below 1024 that stands for the call's operator and the type
// of the data that it sends. Messages carry it of their own accord; a module that
// passes data in another way passes this with it, for [Call.CheckLabel].
func (c *Call) Label() uint16 { return uint16(c.open().SentLabel()) }

// CheckLabel checks the Label that came with a peer's data, as a receive would. It
// may be skipped if that is this rank's own.
func (c *Call) CheckLabel(peer int, label uint16) error {
	return c.open().CheckLabel(peer, typesig.Label(label))
}

// SendTo sends data to peer and waits until it may be reused. Call it outside the
// engine.
func (c *Call) SendTo(peer, tag int, data datatype.Span) error {
	return c.Exchange(peer, data, ProcNull, datatype.Span{}, tag)
}

// RecvFrom waits for data from peer. Call it outside the engine.
func (c *Call) RecvFrom(peer, tag int, data datatype.Span) error {
	return c.Exchange(ProcNull, datatype.Span{}, peer, data, tag)
}

// Exchange sends and receives at once, and waits for both. Either peer may be
// ProcNull. Call it outside the engine.
func (c *Call) Exchange(to int, send datatype.Span, from int, recv datatype.Span, tag int) error {
	return c.open().Exchange(to, send, from, recv, tag)
}

// Transfer is a send or receive that reports through a callback. It may be
// posted again from Done onwards, and must not be copied or changed before.
type Transfer struct {
	Peer int
	// Tag lies in [0, 2^31).
	Tag  int
	Data datatype.Span
	// Synchronous makes a send complete only once its receive is posted.
	Synchronous bool
	// Busy says that the sender has long work of its own to do meanwhile. Where both
	// sides could share the copying of a large message, the receiver then does it all.
	Busy bool
	// Done is called once, inside the engine, after the Post call has returned.
	Done func(error)

	state comm.Transfer
}

// PostSend starts a send. Call it inside the engine.
func (c *Call) PostSend(t *Transfer) {
	c.open().PostSend(&t.state, t.Peer, t.Tag, &t.Data, t.Synchronous, t.Busy, t.Done)
}

// PostRecv starts a receive. Call it inside the engine.
func (c *Call) PostRecv(t *Transfer) {
	c.open().PostRecv(&t.state, t.Peer, t.Tag, &t.Data, t.Done)
}

// Abandon gives the call up for a cause of the component's own, such as a failed
// operator. Call it inside the engine, and Finish once all transfers are done.
func (c *Call) Abandon(cause error) { c.open().Abandon(cause) }

// Go runs f inside the engine (see framework.Poller), now or soon. It allocates
// nothing as long as the call's previous f has begun.
func (c *Call) Go(f func()) { c.open().Go(f) }

// Finish completes a nonblocking call, or one run of a persistent one. It may be
// called inside the engine or outside. If a transfer or child is pending, the call is
// abandoned, and fails when they have ended. Finishing twice fails the call too or,
// if that is already over, the next one on the communicator.
func (c *Call) Finish(err error) { c.open().Finish(err) }

// Hold says that the caller now does the call's work, and will end it by
// [Call.FinishHeld]; a Finish before that is an error. Call it inside the engine.
func (c *Call) Hold() { c.open().Hold() }

// FinishHeld is Finish for whoever has called Hold. Call it inside the engine, and do
// not touch the call again: its memory is reused, so that the next allocates nothing.
func (c *Call) FinishHeld(err error) { c.open().FinishHeld(err) }

// OnFinish has f called inside the engine when the call, or its current run,
// finishes. A module that wraps another calls it from its slot's function or its
// plan's Start, before handing the call down.
func (c *Call) OnFinish(f func(error)) { c.open().OnFinish(f) }

// Block returns the blocking form of a nonblocking function.
func Block(start NonblockingFunc) BlockingFunc {
	return func(a *Args) error {
		call := a.open()
		call.BeginBlock()
		return call.EndBlock(start(a))
	}
}
