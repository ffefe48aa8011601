package schedule

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/opaque"
)

// run is the state of one execution of a schedule. It lives inside the engine.
type run struct {
	runner   *Runner
	begin    func()
	args     *coll.Args
	schedule *Schedule

	satisfied []int32  // how many of each step's prerequisites are done
	startable []StepID // in order; those before started have been started
	started   int
	inFlight  int
	err       error

	scratch   *scratch
	idle      *transfer
	listed    bool
	nextReady *run
}

type transfer struct {
	coll.Transfer
	run  *run
	step StepID
	next *transfer
}

func (r *run) start() {
	r.args.Hold()
	s := r.schedule
	if cap(r.satisfied) < len(s.steps) {
		r.satisfied, r.startable = make([]int32, len(s.steps)), make([]StepID, 0, len(s.steps))
	}
	r.satisfied = r.satisfied[:len(s.steps)]
	clear(r.satisfied)
	r.startable, r.started = append(r.startable[:0], s.initial...), 0
	if s.scratchBytes > 0 {
		r.scratch = r.scratch.resize(s.scratchBytes)
	}
	r.advance()
}

// advance starts every step that can start.
func (r *run) advance() {
	for r.started < len(r.startable) && r.err == nil {
		id := r.startable[r.started]
		r.started++
		switch step := &r.schedule.steps[id]; step.Kind {
		case Send:
			r.send(id, step)
		case Receive:
			r.receive(id, step)
		case Copy:
			r.copy(step)
			r.complete(id)
		case CopyPieces:
			r.copyPieces(step)
			r.complete(id)
		case Reduce:
			if r.err = r.reduce(step); r.err != nil {
				r.args.Abandon(r.err)
			}
			r.complete(id)
		}
	}
	if r.inFlight == 0 {
		r.finish()
	}
}

func (r *run) call() *comm.Call { return (*opaque.Box[comm.Call])(r.args.Call).Open() }

// send spares a message that can leave at once its transfer and callback.
func (r *run) send(id StepID, step *Step) {
	var data datatype.Span
	data.Buffer, data.Offset = r.locate(&step.Src)
	data.Bytes = step.Src.Bytes
	if r.call().SendAtOnce(step.Peer, step.Tag, &data) {
		r.complete(id)
		return
	}
	t := r.transfer(id, step, &data)
	// Sends start first, so a copy that follows this one is at the end.
	last := &r.schedule.steps[r.startable[len(r.startable)-1]]
	t.Busy = last.Kind == Copy && last.Dst.Bytes >= data.Bytes/2
	r.args.PostSend(t)
}

// receive does the same for a message that has arrived.
func (r *run) receive(id StepID, step *Step) {
	var data datatype.Span
	data.Buffer, data.Offset = r.locate(&step.Dst)
	data.Bytes = step.Dst.Bytes
	if r.call().ReceiveAtOnce(step.Peer, step.Tag, &data) {
		r.complete(id)
	} else {
		r.args.PostRecv(r.transfer(id, step, &data))
	}
}

func (r *run) complete(id StepID) {
	for _, next := range r.schedule.successorsOf(id) {
		if r.satisfied[next]++; r.satisfied[next] == r.schedule.steps[next].Prerequisites {
			r.startable = append(r.startable, next)
		}
	}
}

func (r *run) transfer(id StepID, step *Step, data *datatype.Span) *coll.Transfer {
	t := r.idle
	if t == nil {
		t = &transfer{run: r}
		t.Done = t.done
	}
	r.idle = t.next
	r.inFlight++
	t.step, t.Peer, t.Tag, t.Data.Bytes = id, step.Peer, step.Tag, data.Bytes
	t.Data.Buffer, t.Data.Offset = data.Buffer, data.Offset
	return &t.Transfer
}

func (t *transfer) done(err error) {
	r := t.run
	r.inFlight--
	r.complete(t.step)
	t.Data.Buffer, t.next, r.idle = datatype.Buffer{}, r.idle, t
	if r.err == nil {
		r.err = err
	}
	switch {
	case r.inFlight == 0 && !r.listed:
		r.advance()
	case r.err == nil && r.started < len(r.startable):
		r.runner.list(r) // other transfers may end in this poll too
	}
}

func (r *run) finish() {
	a, err := r.args, r.err
	r.args, r.schedule, r.err = nil, nil, nil
	r.scratch = r.scratch.trim()
	r.runner.runs.Put(r)
	a.FinishHeld(err)
}

// locate returns the buffer that ref lies in, and its offset there.
func (r *run) locate(ref *Ref) (datatype.Buffer, int) {
	if ref.Bytes == 0 {
		return datatype.Buffer{}, 0
	}
	whole, blocks := r.args.Recv, r.args.RecvBlocks
	switch ref.Area {
	case Scratch:
		return datatype.Bytes(r.scratch.bytes), ref.Offset
	case Input:
		whole, blocks = r.args.Send, r.args.SendBlocks
	}
	if len(blocks) > 0 {
		return blocks[ref.Block], ref.Offset
	}
	// Only a neighbor operation numbers the blocks of one buffer, and it moves them whole.
	return whole, ref.Block*ref.Bytes + ref.Offset
}

func (r *run) span(ref *Ref) datatype.Span {
	buffer, offset := r.locate(ref)
	return datatype.Span{Buffer: buffer, Offset: offset, Bytes: ref.Bytes}
}

// memory returns ref's bytes, or nil if they are not contiguous.
func (r *run) memory(ref *Ref) []byte {
	buffer, offset := r.locate(ref)
	if memory, contiguous := buffer.Contiguous(); contiguous {
		return memory[offset:][:ref.Bytes]
	}
	return nil
}

func (r *run) copy(step *Step) {
	if dst, src := r.memory(&step.Dst), r.memory(&step.Src); dst == nil || src == nil {
		datatype.Copy(r.span(&step.Dst), r.span(&step.Src))
	} else if &dst[0] != &src[0] {
		copy(dst, src)
	}
}

func (r *run) reduce(step *Step) error {
	// Spans would do for these too, but are slow to pass for a small call.
	if dst, left, right := r.memory(&step.Dst), r.memory(&step.Src), r.memory(&step.Right); dst != nil && left != nil && right != nil {
		return r.args.Kernel.Apply(dst, left, right)
	}
	return r.args.Kernel.ApplySpans(r.span(&step.Dst), r.span(&step.Src), r.span(&step.Right))
}
