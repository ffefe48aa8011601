package dispatch

import (
	"time"

	"github.com/mica-mpi/mica/datatype"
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

	call     opaque.Box[comm.Call]
	table    *Table
	entry    *entry
	form     coll.Form
	id       calls.ID
	record   *request.Record
	timed    bool
	plan     coll.Plan
	onFinish func(error) // finished, bound once
	began    time.Duration
}

// takeInvocation returns an idle invocation, which may last have served another table.
func (t *Table) takeInvocation() *Invocation {
	v, _ := t.config.idle.Get().(*Invocation)
	if v == nil {
		v = &Invocation{timed: t.config.Observe != nil}
		v.Call, v.onFinish = (*coll.Call)(&v.call), v.finished
	}
	if v.table != t {
		v.table, v.Params = t, t.Comm.Params
		v.call.Open().Init(t.Comm, v.onFinish)
	}
	return v
}

// releaseBlocking runs once no blocking call can be admitted again.
func (t *Table) releaseBlocking() {
	if v := t.blocking; v != nil && v.call.Open().Reusable() {
		t.blocking = nil
		t.config.idle.Put(v)
	}
}

// Invoke begins a call. It fails if the form is blocking and so is another call
// in progress.
func (t *Table) Invoke(op coll.Operation, form coll.Form) (v *Invocation, err error) {
	id := calls.Collective(op, form)
	switch {
	case form != coll.Blocking:
		v = t.takeInvocation()
	case !t.Comm.EnterBlocking(uint8(id)):
		return Refused(op, form), t.Comm.WhyNotEntered()
	default:
		if t.blocking == nil {
			t.blocking = t.takeInvocation()
		}
		v = t.blocking
	}
	v.entry = t.entry(op)
	v.Operation, v.form, v.id = op, form, id
	return v, nil
}

// Refused returns the invocation of a call that could not begin. It is good only
// for ID and Discard.
func Refused(op coll.Operation, form coll.Form) *Invocation {
	return &Invocation{Args: coll.Args{Operation: op}, form: form, id: calls.Collective(op, form)}
}

// ID returns the function that was called.
func (v *Invocation) ID() calls.ID { return v.id }

// Rename has errors and reports know a blocking call by the function that makes it.
func (v *Invocation) Rename(id calls.ID) {
	if v.id = id; v.table != nil {
		v.table.Comm.RenameBlocking(uint8(id))
	}
}

// Discard ends an invocation. On its own, it leaves no trace of the call.
func (v *Invocation) Discard() {
	if v.table == nil {
		return
	}
	if len(v.SendBlocks)+len(v.RecvBlocks)+len(v.BlockBytes) > 0 {
		clear(v.SendBlocks)
		clear(v.RecvBlocks)
		v.SendBlocks, v.RecvBlocks, v.BlockBytes = v.SendBlocks[:0], v.RecvBlocks[:0], v.BlockBytes[:0]
	}
	v.Send, v.Recv, v.InPlace, v.Root, v.Bytes = datatype.Buffer{}, datatype.Buffer{}, false, 0, 0
	v.Op, v.Kernel, v.Params = nil, reduce.Kernel{}, v.table.Comm.Params
	if v.form == coll.Blocking {
		v.table.Comm.LeaveBlocking()
	} else {
		v.table.config.idle.Put(v)
	}
}

// accept gives the call its sequence number and signature.
func (v *Invocation) accept() *comm.Call {
	call := v.call.Open()
	call.Begin(call.Comm.NextSequence(uint8(v.id)), v.Params)
	label := typesig.LabelOf(&v.Kernel)
	moves := label == 0 && v.Operation != coll.Barrier
	if moves {
		// Where both sides hold more than bytes, their types have been found to agree.
		label = typesig.Moved(max(typesig.ContentOf(v.Send.Type()).Kind, typesig.ContentOf(v.Recv.Type()).Kind))
	}
	call.Sign(uint8(v.Operation), v.Root, v.Bytes, label)
	if moves && (v.Bytes == 0 || v.Operation == coll.Allgatherv) {
		call.SetLabels(unevenLabels(&v.Args, len(call.Comm.Remote) > 0))
	}
	return call
}

func (v *Invocation) startClock() {
	if v.form != coll.Blocking {
		v.table.config.Started.Add(1)
	}
	v.began = progress.Clock()
}

func (v *Invocation) stopClock() {
	config := v.table.config
	config.Observe(&v.Args, v.form, v.table.Provider(v.Operation, v.form), v.call.Open().Algorithm, progress.Clock()-v.began)
	if v.form != coll.Blocking {
		config.Started.Add(-1)
	}
}

// Run performs a blocking call.
func (v *Invocation) Run() error {
	call := v.accept()
	err := call.Comm.TakeLateMisuse()
	if v.timed {
		v.startClock()
	}
	if err == nil {
		err = v.entry.blocking(&v.Args)
	}
	err = call.Returned(err)
	if v.timed {
		v.stopClock()
	}
	v.Discard()
	return err
}

// Start starts a nonblocking call, which reports to r.
func (v *Invocation) Start(r *request.Record) {
	call := v.accept()
	err := call.Comm.TakeLateMisuse()
	v.table.Comm.Hold()
	v.record = r
	if v.timed {
		v.startClock()
	}
	if call.ExpectFinish(); err == nil {
		err = v.entry.nonblocking(&v.Args)
	}
	if err != nil {
		call.Finish(err)
	}
}

// Prepare sets up a persistent call, to be run by Restart and ended by Free.
func (v *Invocation) Prepare() error {
	call := v.accept()
	call.SignParams()
	call.Persistent = true
	err := call.Comm.TakeLateMisuse()
	if err == nil {
		v.plan, err = v.entry.persistent(&v.Args)
	}
	if err != nil {
		return call.Returned(err)
	}
	v.table.Comm.Hold()
	return nil
}

// Restart starts one run of a persistent call, which reports to r.
func (v *Invocation) Restart(r *request.Record) {
	call := v.call.Open()
	v.record = r
	if v.timed {
		v.startClock()
	}
	call.ExpectFinish()
	err := v.table.Comm.TakeLateMisuse()
	if err == nil {
		err = v.plan.Start()
	}
	if err != nil {
		call.Finish(err)
	}
}

// Free ends a persistent call that is not running.
func (v *Invocation) Free() {
	if v.plan.Free != nil {
		v.plan.Free()
	}
	v.plan, v.call.Open().Persistent = coll.Plan{}, false
	v.end()
}

// end lets go of the communicator, and reuses v if no component can still touch it.
func (v *Invocation) end() {
	c := v.table.Comm
	if v.call.Open().Reusable() {
		v.Discard()
	}
	c.Release()
}

// finished runs inside the engine when a nonblocking call or a run is over.
func (v *Invocation) finished(err error) {
	c, r := v.table.Comm, v.record
	v.record = nil
	if v.timed {
		v.stopClock()
	}
	if v.form == coll.Nonblocking {
		v.end()
	}
	c.Requests.Report(r, err)
}
