// Package trace is a coll component that wraps every slot, and records when each
// call began and ended. Set coll_trace_file, and open that file in Perfetto.
package trace

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/params"
)

func init() {
	coll.Register("trace", func() coll.Component { return new(component) })
}

type component struct {
	file     *params.Param[string]
	timeline *timeline
	tracks   atomic.Int64
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.file = r.String(params.Spec{
		Name: "file", Level: 2,
		Help: "Write a timeline of every collective call to this file, in Chrome's trace format. Empty means no tracing.",
	}, "")
}

func (c *component) Open(env *framework.Env) (err error) {
	if c.file.Get() == "" {
		return nil
	}
	if c.timeline, err = newTimeline(c.file.Get(), env.Rank()); err != nil {
		// The user asked for a trace: ErrArg stops the job, where another error would skip the tracer.
		return errs.New(errs.ErrArg, "%s: %v", c.file.Name(), err)
	}
	return nil
}

func (c *component) Close() error {
	if c.timeline == nil {
		return nil
	}
	return c.timeline.close()
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	if c.timeline == nil {
		return &coll.Module{Declined: c.file.Name() + " is not set"}, nil
	}
	if c.file.In(comm.Params()) != c.file.Get() {
		return nil, fmt.Errorf("%s is one file for the whole job, and cannot be set by Info", c.file.Name())
	}
	enable := func(below coll.Table) (coll.Slots, error) {
		t := tracer{c.timeline, comm, c.tracks.Add(1)}
		slots := coll.Slots{}
		for op, slot := range below {
			slots[op] = t.wrap(slot)
		}
		return slots, nil
	}
	return &coll.Module{Priority: 100, Enable: enable}, nil
}

// tracer is the module of one communicator.
type tracer struct {
	timeline *timeline
	comm     *coll.Comm
	track    int64
}

// wrap times the forms that next fills, and leaves the others empty.
func (t tracer) wrap(next coll.Slot) coll.Slot {
	slot := next
	if next.Blocking != nil {
		slot.Blocking = func(a *coll.Args) error {
			end := t.begin(a, coll.Blocking)
			err := next.Blocking(a)
			end(err)
			return err
		}
	}
	if next.Nonblocking != nil {
		slot.Nonblocking = func(a *coll.Args) error {
			a.OnFinish(t.begin(a, coll.Nonblocking))
			return next.Nonblocking(a)
		}
	}
	if next.Persistent != nil {
		slot.Persistent = func(a *coll.Args) (coll.Plan, error) {
			plan, err := next.Persistent(a)
			start := func() error {
				a.OnFinish(t.begin(a, coll.Persistent))
				return plan.Start()
			}
			return coll.Plan{Start: start, Free: plan.Free}, err
		}
	}
	return slot
}

// begin runs outside the engine, so it may write the file. The function that it
// returns may run inside, and touches only memory.
func (t tracer) begin(a *coll.Args, form coll.Form) (end func(error)) {
	t.timeline.flushIfFull()
	e := event{
		Name: a.Operation.Slot(form), Category: "coll", Track: t.track, Micros: time.Now().UnixMicro(),
		Args: details{Comm: t.comm.Name(), Sequence: a.Sequence(), Bytes: a.Bytes},
	}
	return func(err error) {
		if err != nil {
			e.Args.Error = err.Error()
		}
		t.timeline.add(e, time.Now().UnixMicro(), form != coll.Blocking)
	}
}
