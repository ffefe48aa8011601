package window

import (
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/internal/diagnose/metrics"
	"github.com/mica-mpi/mica/internal/rma"
)

// reach returns rank's target, or nil if there is nothing to do. whyNot then has the call's result.
func (w *Window) reach(rank int) *target {
	if uint(rank) < uint(len(w.targets)) && !w.targets[rank].HasFailed() {
		return &w.targets[rank]
	}
	return nil
}

func (w *Window) whyNot(rank int) error {
	switch {
	case w.Own().Err() != nil || rank == coll.ProcNull:
		return w.Own().Err()
	case uint(rank) >= uint(len(w.targets)):
		return errs.New(errs.ErrRank, "target %d is outside [0, %d)", rank, len(w.targets))
	}
	return w.targets[rank].Err()
}

// locate returns the target, if that many bytes from a displacement lie in its part. Otherwise
// whyNotThere has the call's result.
func (w *Window) locate(rank, at, bytes int) *target {
	if uint(rank) < uint(len(w.targets)) {
		if t := &w.targets[rank]; uint(at) <= uint(t.units) && bytes <= t.Bytes-at*w.unitBytes && !t.HasFailed() {
			return t
		}
	}
	return nil
}

func (w *Window) whyNotThere(rank, at, bytes int) error {
	if t := w.reach(rank); t != nil {
		units := "elements"
		if w.unitBytes == 1 {
			units = "bytes"
		}
		return errs.New(errs.ErrRange, "%d %s at %d lie outside the %d that rank %d has", bytes/w.unitBytes, units, at, t.units, rank)
	}
	return w.whyNot(rank)
}

// Put copies src to a displacement in rank's part.
func (w *Window) Put(src []byte, rank, at int) error {
	t, offset := w.locate(rank, at, len(src)), at*w.unitBytes
	if t == nil {
		return w.whyNotThere(rank, at, len(src))
	}
	if w.usage.Moved(metrics.Put, len(src)); t.direct {
		rma.Copy(t.Memory[offset:], src)
		return nil
	}
	return w.startBlock(rank, offset, osc.Replace, src, nil, 0)
}

// Get is Put in the other direction.
func (w *Window) Get(dst []byte, rank, at int) error {
	t, offset := w.locate(rank, at, len(dst)), at*w.unitBytes
	if t == nil {
		return w.whyNotThere(rank, at, len(dst))
	}
	if w.usage.Moved(metrics.Get, len(dst)); t.direct {
		rma.Copy(dst, t.Memory[offset:offset+len(dst)])
		return nil
	}
	return w.startBlock(rank, offset, osc.NoOp, nil, dst, 0)
}

// Accumulate applies o atomically to each unit, or to each elementBytes if that is more. result is
// empty, or as long as data unless o is NoOp.
func (w *Window) Accumulate(o rma.Operator, data, result []byte, rank, at, elementBytes int) error {
	bytes := max(len(data), len(result))
	t, offset := w.locate(rank, at, bytes), at*w.unitBytes
	if t == nil {
		return w.whyNotThere(rank, at, bytes)
	}
	if w.usage.Moved(metrics.Accumulate, bytes); o == rma.NoOp {
		data = nil
	}
	if !t.direct || bytes > rma.PieceBytes/4 {
		return w.startBlock(rank, offset, osc.Operator(o), data, result, max(w.unitBytes, elementBytes))
	}
	if err := w.Acquire(t.Part); err != nil {
		return err
	}
	if o.IsReduction() && len(result) == 0 {
		rma.Reduce(t.Memory[offset:offset+bytes], o, data)
	} else {
		t.Apply(datatype.Run{Offset: offset, Bytes: bytes, Count: 1}, o, data, result)
	}
	w.Release(t.Part)
	return nil
}

// Fetch applies o to one element atomically, and waits for the result. Neither slice escapes.
func (w *Window) Fetch(o rma.Operator, data, result []byte, rank, at int) error {
	t, offset := w.locate(rank, at, len(result)), at*w.unitBytes
	if t == nil {
		return w.whyNotThere(rank, at, len(result))
	}
	if w.usage.Moved(metrics.Accumulate, len(result)); !t.direct {
		return w.fetchThroughModule(o, data, result, rank, offset)
	}
	err := w.Acquire(t.Part)
	if err == nil {
		t.Fetch(offset, o, data, result)
		w.Release(t.Part)
	}
	return err
}

var stages = sync.Pool{New: func() any { return new([]byte) }}

func (w *Window) fetchThroughModule(o rma.Operator, data, result []byte, rank, offset int) error {
	if o == rma.NoOp {
		data = nil
	}
	stage := stages.Get().(*[]byte)
	*stage = append(append((*stage)[:0], data...), result...)
	staged := (*stage)[len(data):]
	err := w.startBlock(rank, offset, osc.Operator(o), (*stage)[:len(data)], staged, len(result))
	if err == nil {
		err = w.Flush(rank)
	}
	if err == nil {
		copy(result, staged)
		stages.Put(stage)
	}
	return err
}

func (w *Window) startBlock(rank, offset int, o osc.Operator, data, result []byte, atomicBytes int) error {
	a := osc.Access{Data: datatype.Bytes(data).Span(), Result: datatype.Bytes(result).Span(), AtomicBytes: atomicBytes}
	a.Run, a.Operator, a.Fetch = datatype.Run{Offset: offset, Bytes: len(result), Count: 1}, o, len(result) > 0
	if !a.Fetch {
		a.Run.Bytes = len(data)
	}
	return w.start(rank, &a)
}

// start carries out an access that has been checked, or hands it to the module.
func (w *Window) start(rank int, a *osc.Access) error {
	switch t := &w.targets[rank]; {
	case a.Run.Len() == 0:
		return nil
	case t.direct:
		return w.applyInPieces(t.Part, a)
	case t.attached:
		return w.applyToAttached(t.Part, a)
	default:
		err := w.module.Start(rank, *a)
		t.started.Add(1)
		return err
	}
}

func (w *Window) applyToAttached(p *rma.Part, a *osc.Access) error {
	p.Attached.RLock()
	defer p.Attached.RUnlock()
	if err := p.Attached.Check(rma.Operator(a.Operator).Footprint(a.Run)); err != nil {
		return err
	}
	return w.applyInPieces(p, a)
}

// applyInPieces bounds each hold of the short lock, and the stage for buffers that are not contiguous.
func (w *Window) applyInPieces(p *rma.Part, a *osc.Access) error {
	stage := stages.Get().(*[]byte)
	defer stages.Put(stage)
	for a.Run.Len() > 0 {
		piece := a.Cut(rma.PieceBytes)
		data, dataInPlace := piece.Data.Contiguous()
		result, resultInPlace := piece.Result.Contiguous()
		if n := piece.Run.Len(); !dataInPlace || !resultInPlace {
			*stage = slices.Grow((*stage)[:0], 2*n)[:2*n]
		}
		if !dataInPlace {
			data = (*stage)[:piece.Data.Bytes]
			piece.Data.Buffer.PackAt(data, piece.Data.Offset)
		}
		if !resultInPlace {
			result = (*stage)[piece.Run.Len():][:piece.Result.Bytes]
		}
		if a.AtomicBytes > 0 {
			p.GiveWay()
			if err := w.Acquire(p); err != nil {
				return err
			}
		}
		if p.Apply(piece.Run, rma.Operator(a.Operator), data, result); a.AtomicBytes > 0 {
			w.Release(p)
		}
		if !resultInPlace {
			piece.Result.Buffer.UnpackAt(result, piece.Result.Offset)
		}
	}
	return nil
}
