package coll

import (
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce"
)

// Child describes a collective that a component runs as a part of a call. All the
// ranks of its target run it, in the same form and with the same Tag.
//
// A child's messages mix with neither its parent's nor another child's, so the ranks
// may start children in any order. If one fails, the whole call is abandoned. It has
// its parent's parameters, and only the parent shows in metrics.
type Child struct {
	// On is the table beneath the module, or one of the module's sub-communicators.
	On        Target
	Operation Operation
	// Tag tells apart the children of one operation and target that run at once.
	Tag int

	// These are as in [Args], with ranks those of the target, except that what is not
	// significant on this rank is ignored, and that a rank other than the root may
	// be InPlace in a Reduce, with its input in Recv. The slices are kept until the
	// child ends.
	InPlace                bool
	Send, Recv             datatype.Buffer
	SendBlocks, RecvBlocks []datatype.Buffer
	BlockBytes             []int
	Root                   int
	Kernel                 reduce.Kernel
}

// Target is where a [Child] runs: a [Table] or a [*Subcomm].
type Target interface {
	subset() *comm.Subset
	// slots may be called once the subset is assembled.
	slots() Table
}

func (Table) subset() *comm.Subset { return nil }
func (t Table) slots() Table       { return t }

// StartChild runs a child through its nonblocking slot, and returns without waiting.
// done is called once, inside the engine, perhaps before StartChild returns; nil
// stands for c's Finish. StartChild may be called inside the engine or outside.
func (c *Call) StartChild(child Child, done func(error)) {
	r, err := newChildRun(c, &child, Nonblocking)
	r.setDone(c, done)
	r.state.Start(err)
}

// RunChild runs a child through its blocking slot. Call it outside the engine, from a
// [BlockingFunc], a [PersistentFunc] or Enable.
func (c *Call) RunChild(child Child) error {
	r, err := newChildRun(c, &child, Blocking)
	if err = r.state.Run(err, r.runBlocking); err == nil {
		r.recycle()
	}
	return err
}

// PrepareChild prepares a child through its persistent slot, on the terms of
// [Call.RunChild]. The plan's Start is then like [Call.StartChild], and fails only if
// the last run has not ended. Call its Free, which is never nil, from the parent plan's.
func (c *Call) PrepareChild(child Child, done func(error)) (Plan, error) {
	r, err := newChildRun(c, &child, Persistent)
	err = r.state.Run(err, func() (err error) {
		r.plan, err = r.on.slots().Persistent(r.args.Operation)(&r.args)
		return err
	})
	if err != nil {
		return Plan{}, err
	}
	r.setDone(c, done)
	plan := Plan{Start: r.restart, Free: r.plan.Free}
	if plan.Free == nil {
		plan.Free = func() {}
	}
	return plan, nil
}

// IsChild reports whether a component made the call as a part of another. Ranks
// may start such calls in different orders.
func (c *Call) IsChild() bool { return c.open().IsChild() }

// childRun is a child in progress.
type childRun struct {
	state       comm.Child
	args        Args
	on          Target
	plan        Plan        // zero unless it is persistent
	running     atomic.Bool // of a persistent one
	done        func(error)
	runBlocking func() error
}

var idleChildRuns sync.Pool

// newChildRun returns a run even with an error, which is then the child's outcome.
func newChildRun(parent *Call, child *Child, form Form) (*childRun, error) {
	r, _ := idleChildRuns.Get().(*childRun)
	if r == nil {
		r = new(childRun)
		r.state.Init(r.start, r.finished)
		r.runBlocking = func() error { return r.on.slots().Blocking(r.args.Operation)(&r.args) }
	}
	r.on = child.On
	if sub, isSub := r.on.(*Subcomm); r.on == nil || isSub && sub == nil {
		r.on = Table(nil) // which fills no slot, and says so
	}
	err := r.state.Adopt(parent.open(), r.on.subset(), uint64(child.Operation)<<8|uint64(form), uint64(child.Tag))
	call := r.state.Call.Open()
	r.args.Call, r.args.Params = (*Call)(&r.state.Call), call.Params
	if err == nil {
		err = child.fill(&r.args, call.Comm)
	}
	call.SignChild(uint8(r.args.Operation), r.args.Root, r.args.Bytes, typesig.LabelOf(&r.args.Kernel))
	return r, err
}

func (r *childRun) setDone(parent *Call, done func(error)) {
	if r.done = done; done == nil {
		r.done = parent.Finish
	}
}

func (r *childRun) start() error {
	if r.plan.Start != nil {
		return r.plan.Start()
	}
	return r.on.slots().Nonblocking(r.args.Operation)(&r.args)
}

func (r *childRun) restart() error {
	if !r.running.CompareAndSwap(false, true) {
		return errs.New(errs.ErrArg, "a coll component started a persistent child that was still running")
	}
	r.state.Start(nil)
	return nil
}

func (r *childRun) finished(err error) {
	done := r.done
	if r.plan.Start == nil {
		r.recycle()
	} else {
		r.running.Store(false)
	}
	done(err)
}

func (r *childRun) recycle() {
	if r.state.Call.Open().Reusable() {
		r.args, r.on, r.done = Args{}, nil, nil
		r.state.Forget()
		idleChildRuns.Put(r)
	}
}
