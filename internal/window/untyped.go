package window

import (
	"cmp"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/internal/rma"
)

// AccessUntyped is Access for a window of bytes and datatypes of bytes, as C has. o takes the place of
// v.Op, and elementBytes is what an atomic access may be cut at. v.At may lie outside the part.
func (w *Window) AccessUntyped(v *View, o rma.Operator, elementBytes int) error {
	if err := cmp.Or(v.Type.Err(), v.Data.Err(), v.Result.Err()); err != nil {
		return err
	}
	bytes, err := v.checkSizes(o)
	if err != nil {
		return err
	}
	t := w.reach(v.Rank)
	if t == nil || bytes == 0 {
		return w.whyNot(v.Rank)
	}
	low, high, _ := v.Type.TrueBounds(v.Count)
	if first := v.At + low; (first < v.At) != (low < 0) || first < 0 || uint(high-low) > uint(t.Bytes) || first > t.Bytes-(high-low) {
		return errs.New(errs.ErrRange, "the target takes bytes [%d, %d) from byte %d on, which is outside the %d that rank %d has",
			low, high, v.At, t.Bytes, v.Rank)
	}
	a := osc.Access{Operation: osc.Operation{Operator: osc.Operator(o), Fetch: v.Fetch}}
	if v.Atomic {
		a.AtomicBytes = elementBytes
	}
	if o&rma.Padded != 0 {
		return w.startPadded(v, a, bytes)
	}
	return w.startRuns(v, a, v.At, bytes)
}

// startPadded starts an access for each element. The type's blocks end within elements, not between them.
func (w *Window) startPadded(v *View, a osc.Access, bytes int) error {
	w.usage.Moved(v.operation(), bytes)
	passed, done := 0, 0 // the packed bytes before this block, and before the next element
	for run := range v.Type.Runs(v.Count) {
		for i := range run.Count {
			for ; done < min(passed+run.Bytes, bytes); done += rma.PaddedBytes {
				next := a
				next.Run = datatype.Run{Offset: v.At + run.Offset + i*run.Stride + done - passed, Bytes: rma.PaddedBytes, Count: 1}
				next.Data, next.Result = v.Data.Span().Slice(done, next.DataBytes()), v.Result.Span().Slice(done, next.ResultBytes())
				if err := w.start(v.Rank, &next); err != nil {
					return err
				}
			}
			passed += run.Bytes
		}
	}
	return nil
}
