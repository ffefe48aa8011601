package osc

import (
	"errors"
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/rma"
)

// ErrBusy is what [Window.Serve] returns while a near origin is in the middle of an atomic
// operation, and has lost its core. Leave the engine, and try again soon.
var ErrBusy = errors.New("the part is busy")

// maxRereadBytes is by how much the data, or the results, of one Serve may exceed the part.
const maxRereadBytes = 64 << 20

// Serve applies operations to this rank's part, in order and as one atomic step, so keep them
// short. data has the data of each, end to end, and their results are appended to results. It
// may be called inside the engine or outside.
//
// Its arguments may come straight off the wire. After an error nothing has been written. That is
// [ErrBusy], this rank's [Window.Err], or errs.ErrRange for what is malformed or outside the part. In a
// dynamic window of the C library an origin cannot know what is outside, so let its later accesses go on.
func (w *Window) Serve(operations []Operation, data, results []byte) ([]byte, error) {
	part := w.open().Own()
	if err := part.Err(); err != nil {
		return results, err
	}
	if part.Attached != nil {
		return w.serveAttached(part, operations, data, results)
	}
	return w.serve(part, part.Bytes, operations, data, results)
}

func (w *Window) serveAttached(part *rma.Part, operations []Operation, data, results []byte) ([]byte, error) {
	part.Attached.RLock()
	defer part.Attached.RUnlock()
	return w.serve(part, part.Attached.Bytes(), operations, data, results)
}

func (w *Window) serve(part *rma.Part, partBytes int, operations []Operation, data, results []byte) ([]byte, error) {
	resultBytes, err := check(part, partBytes, operations, len(data))
	if err != nil {
		return results, err
	}
	results = slices.Grow(results, resultBytes)
	if !w.open().TryAcquire(part) {
		return results, ErrBusy
	}
	for i := range operations {
		o, end := &operations[i], len(results)
		results = results[:end+o.ResultBytes()]
		part.Apply(o.Run, rma.Operator(o.Operator), data[:o.DataBytes()], results[end:])
		data = data[o.DataBytes():]
	}
	w.open().Release(part)
	return results, nil
}

func check(part *rma.Part, partBytes int, operations []Operation, dataBytes int) (resultBytes int, err error) {
	limit := partBytes + maxRereadBytes
	for i := range operations {
		o := &operations[i]
		element, footprint := rma.Operator(o.Operator).ElementBytes(), rma.Operator(o.Operator).Footprint(o.Run)
		if !part.Contains(footprint) || o.Run.Count > limit/o.Run.Bytes {
			return 0, errs.New(errs.ErrRange, "the run %+v lies outside a part of %d bytes", o.Run, partBytes)
		}
		if part.Attached != nil {
			if err := part.Attached.Check(footprint); err != nil {
				return 0, err
			}
		}
		if element == 0 || o.Run.Bytes%element != 0 || o.Operator == CompareAndSwap && o.Run.Count > 1 {
			return 0, errs.New(errs.ErrRange, "operator %d does not apply to the run %+v", o.Operator, o.Run)
		}
		if dataBytes, resultBytes = dataBytes-o.DataBytes(), resultBytes+o.ResultBytes(); dataBytes < 0 || resultBytes > limit {
			break
		}
	}
	if dataBytes != 0 || resultBytes > limit {
		return 0, errs.New(errs.ErrRange, "the operations do not fit their data, or fetch too much")
	}
	return resultBytes, nil
}
