package dispatch

import (
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce"
)

// Invocation is one collective call on its way through the table. The caller
// fills in Args, appending to its empty slices, and then calls one of Run, Start,
// Prepare and Discard.
type Invocation struct {
	coll.Args

	call    opaque.Box[comm.Call]
	comm    *Comm
	form    coll.Form
	receipt *request.Receipt
	plan    coll.Plan
	began   time.Duration
}

func (v *Invocation) init(c *Comm) {
	v.comm = c
	v.call.Open().Init(c.Comm, v.finished)
	v.Call, v.Params = (*coll.Call)(&v.call), c.Params
}

// Invoke begins a call. It fails if the form is blocking and so is another call
// in progress.
func (c *Comm) Invoke(op coll.Operation, form coll.Form) (*Invocation, error) {
	v := &c.blocking
	if form != coll.Blocking {
		if v, _ = c.idle.Get().(*Invocation); v == nil {
			v = new(Invocation)
			v.init(c)
		}
	} else if next := record(calls.Collective(op, form), c.sequence.Load()+1); !c.running.CompareAndSwap(0, uint64(next)) {
		if c.retiring.Load() {
			return Refused(op, form), c.whyRetired()
		}
		return Refused(op, form), errs.New(errs.ErrComm, "another goroutine is in a blocking collective on %s; concurrent collectives need a Dup or a persistent request each", c.Name())
	}
	v.Operation, v.form = op, form
	return v, nil
}

func (c *Comm) whyRetired() error {
	if c.holds.Load() > 0 {
		return errs.New(errs.ErrFinalized, "the session has been finalized")
	}
	return errs.New(errs.ErrComm, "communicator %s has been freed", c.Name())
}

// Refused returns the invocation of a call that could not begin. It is good only
// for ID and Discard.
func Refused(op coll.Operation, form coll.Form) *Invocation {
	return &Invocation{Args: coll.Args{Operation: op}, form: form}
}

// ID returns the function that was called.
func (v *Invocation) ID() calls.ID { return calls.Collective(v.Operation, v.form) }

// Discard ends an invocation. On its own, it leaves no trace of the call.
func (v *Invocation) Discard() {
	if v.comm == nil {
		return
	}
	if len(v.SendBlocks)+len(v.RecvBlocks)+len(v.BlockBytes) > 0 {
		clear(v.SendBlocks)
		clear(v.RecvBlocks)
		v.SendBlocks, v.RecvBlocks, v.BlockBytes = v.SendBlocks[:0], v.RecvBlocks[:0], v.BlockBytes[:0]
	}
	v.Send, v.Recv, v.InPlace, v.Root, v.Bytes = datatype.Buffer{}, datatype.Buffer{}, false, 0, 0
	v.Op, v.Kernel, v.Params = nil, reduce.Kernel{}, v.comm.Params
	if v.form == coll.Blocking {
		c := v.comm
		if c.running.Store(0); c.retiring.Load() {
			c.Retire()
		}
	} else {
		v.comm.idle.Put(v)
	}
}

// accept gives the call its sequence number.
func (v *Invocation) accept() *comm.Call {
	c := v.comm
	sequence := c.sequence.Add(1)
	c.history[sequence%historyLength].Store(uint64(record(v.ID(), sequence)))

	shared := uint64(v.Bytes)<<8 | uint64(v.Operation)
	if len(c.Remote) == 0 {
		shared ^= uint64(v.Root) << 44
	}
	if v.Params != c.Params {
		shared += v.Params.Digest("coll") - c.Params.Digest("coll")
	}
	call := v.call.Open()
	call.Begin(sequence, typesig.Signature(shared*0x9e3779b97f4a7c15>>32))
	return call
}

func (v *Invocation) startClock() {
	if config := v.comm.config; config.Observe != nil {
		if v.form != coll.Blocking {
			config.Started.Add(1)
		}
		v.began = progress.Clock()
	}
}

func (v *Invocation) stopClock() {
	if observe := v.comm.config.Observe; observe != nil {
		observe(&v.Args, v.form, v.comm.Provider(v.Operation, v.form), v.call.Open().Algorithm, progress.Clock()-v.began)
		if v.form != coll.Blocking {
			v.comm.config.Started.Add(-1)
		}
	}
}

// Run performs a blocking call.
func (v *Invocation) Run() error {
	call := v.accept()
	v.startClock()
	err := v.comm.entries[v.Operation].blocking(&v.Args)
	if err != nil {
		call.Fail(err)
	} else {
		call.SettleHooks()
	}
	v.stopClock()
	v.Discard()
	return err
}

// Start starts a nonblocking call, which reports to r.
func (v *Invocation) Start(r *request.Receipt) {
	v.accept()
	v.comm.holds.Add(1)
	v.receipt = r
	v.startClock()
	if err := v.comm.entries[v.Operation].nonblocking(&v.Args); err != nil {
		v.Finish(err)
	}
}

// Prepare sets up a persistent call, to be run by Restart and ended by Free.
func (v *Invocation) Prepare() (err error) {
	call := v.accept()
	if v.plan, err = v.comm.entries[v.Operation].persistent(&v.Args); err != nil {
		call.Fail(err)
		v.Discard()
		return err
	}
	v.comm.holds.Add(1)
	return nil
}

// Restart starts one run of a persistent call, which reports to r.
func (v *Invocation) Restart(r *request.Receipt) {
	v.receipt = r
	v.startClock()
	if err := v.plan.Start(); err != nil {
		v.Finish(err)
	}
}

// Free ends a persistent call that is not running.
func (v *Invocation) Free() {
	if v.plan.Free != nil {
		v.plan.Free()
	}
	c := v.comm
	v.plan = coll.Plan{}
	v.Discard()
	c.Release()
}

// finished runs inside the engine when a nonblocking call or a run is over.
func (v *Invocation) finished(err error) {
	c, r := v.comm, v.receipt
	v.receipt = nil
	v.stopClock()
	if v.form == coll.Nonblocking {
		v.Discard()
		c.Release()
	}
	c.Requests.Report(r, err)
}
