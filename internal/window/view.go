package window

import (
	"cmp"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/internal/diagnose/metrics"
	"github.com/mica-mpi/mica/internal/extent"
	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce"
)

// View is an access with a datatype on each side.
type View struct {
	// Op is Replace in a put, and NoOp in a get.
	Op            *reduce.Op
	Atomic, Fetch bool
	Data, Result  datatype.Buffer
	// The target is Count elements of Type, whose origin is at displacement At of Rank's part.
	Rank, At, Count int
	Type            *datatype.Type
}

// longBlockBytes is the size from which the blocks of a run go one by one, so that they can be cut.
const longBlockBytes = 4 << 10

// Access checks a view whole, and then starts its runs.
func (w *Window) Access(v *View) error {
	if v.Op == reduce.NoOp {
		v.Data = datatype.Buffer{}
	}
	o, bytes, err := v.check()
	if err != nil {
		return err
	}
	t := w.reach(v.Rank)
	if t == nil {
		return w.whyNot(v.Rank)
	}
	origin := v.At * w.unitBytes
	if low, high, _ := v.Type.TrueBounds(v.Count); uint(v.At) > uint(t.units) || low < -origin || high > t.Bytes-origin {
		return errs.New(errs.ErrRange, "%d elements of %v take bytes [%d, %d) from element %d, which is outside the %d elements of %d bytes that rank %d has",
			v.Count, v.Type, low, high, v.At, t.units, w.unitBytes, v.Rank)
	}

	a := osc.Access{Operation: osc.Operation{Operator: osc.Operator(o), Fetch: v.Fetch}}
	if v.Atomic {
		a.AtomicBytes = max(atomicBytes(v.Type), o.ElementBytes())
	}
	return w.startRuns(v, a, origin, bytes)
}

func (v *View) operation() metrics.WindowOperation {
	switch {
	case v.Atomic:
		return metrics.Accumulate
	case v.Fetch:
		return metrics.Get
	}
	return metrics.Put
}

// startRuns starts accesses like a on the first packed bytes of the target, whose origin is an offset.
func (w *Window) startRuns(v *View, a osc.Access, origin, bytes int) error {
	w.usage.Moved(v.operation(), bytes)
	done := 0
	for run := range v.Type.Runs(v.Count) {
		for run.Offset += origin; run.Count > 0 && done < bytes; done += a.Run.Len() {
			a.Run = firstBlocks(run, bytes-done)
			run.Offset, run.Count = run.Offset+a.Run.Count*run.Stride, run.Count-a.Run.Count
			next := a
			next.Data, next.Result = v.Data.Span().Slice(done, a.DataBytes()), v.Result.Span().Slice(done, a.ResultBytes())
			if err := w.start(v.Rank, &next); err != nil {
				return err
			}
		}
		if done == bytes {
			break
		}
	}
	return nil
}

// firstBlocks returns as much of r as makes one access, and has at most limit bytes.
func firstBlocks(r datatype.Run, limit int) datatype.Run {
	if r.Bytes >= min(longBlockBytes, limit) {
		return datatype.Run{Offset: r.Offset, Bytes: min(r.Bytes, limit), Count: 1}
	}
	r.Count = min(r.Count, limit/r.Bytes)
	return r
}

// atomicBytes returns a size whose multiples, from the start of a block of t, cut no basic element.
func atomicBytes(t *datatype.Type) int {
	switch content := typesig.ContentOf(t); {
	case content.Kind != typesig.Mixed:
		return content.Kind.Bytes()
	case len(content.Units) > 0:
		return int(content.Units[0].Size())
	}
	return t.Size()
}

// check returns the operator, and how many packed bytes of the target it is applied to.
func (v *View) check() (o rma.Operator, bytes int, err error) {
	if err := cmp.Or(v.Type.Err(), v.Data.Err(), v.Result.Err()); err != nil {
		return 0, 0, err
	}
	if o, err = rma.Bind(v.Op, v.Type); err != nil {
		return 0, 0, err
	}
	if bytes, err = v.checkSizes(o); err != nil {
		return 0, 0, err
	}
	data, target, result := typesig.ContentOf(v.Data.Type()), typesig.ContentOf(v.Type), typesig.ContentOf(v.Result.Type())
	switch {
	case !target.Accepts(data.Signature(v.Data.Len()), v.Data.Len()),
		o.IsReduction() && bytes > 0 && data.Kind != target.Kind && data.Kind != typesig.Uint8:
		err = errs.New(errs.ErrType, "the source has elements of %v, but the target of %v", v.Data.Type(), v.Type)
	case v.Fetch && !result.Accepts(target.Signature(bytes), bytes):
		err = errs.New(errs.ErrType, "the target has elements of %v, but the buffer for them of %v", v.Type, v.Result.Type())
	}
	return o, bytes, err
}

// checkSizes returns those bytes. As in a message, what is sent may be shorter than its destination.
func (v *View) checkSizes(o rma.Operator) (bytes int, err error) {
	_, _, fits := v.Type.TrueBounds(v.Count)
	room := v.Count * v.Type.Size()
	if bytes = v.Data.Len(); v.Fetch {
		bytes = room
	}
	switch {
	case v.Count < 0:
		err = errs.New(errs.ErrCount, "count %d is negative", v.Count)
	case !fits:
		err = errs.New(errs.ErrRange, "%d elements of %v take more bytes than an int holds", v.Count, v.Type)
	case v.Data.IsInPlace() || v.Result.IsInPlace():
		err = errs.New(errs.ErrBuffer, "InPlace is only for collectives")
	case extent.Collide(v.Data, v.Result):
		err = ErrOverlap
	case v.Data.Len() > room:
		err = errs.New(errs.ErrTruncate, "the source has %d bytes, but %d elements of %v hold %d", v.Data.Len(), v.Count, v.Type, room)
	case v.Fetch && v.Result.Len() < room:
		err = errs.New(errs.ErrTruncate, "%d elements of %v have %d bytes, but the buffer for them holds %d", v.Count, v.Type, room, v.Result.Len())
	case o&^rma.Padded != rma.NoOp && v.Data.Len() != bytes, bytes%o.ElementBytes() != 0:
		err = errs.New(errs.ErrCount, "the source has %d bytes, which is too few for %d elements of %v", v.Data.Len(), v.Count, v.Type)
	}
	return bytes, err
}

// ErrOverlap is the error of a fetch whose result would overwrite its data.
var ErrOverlap = errs.New(errs.ErrBuffer, "the source overlaps the buffer for the old values")
