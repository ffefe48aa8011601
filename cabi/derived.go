//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"math"
	"slices"

	"github.com/mica-mpi/mica/datatype"
)

// A derivation is one call of a datatype constructor. It records the arguments, for MPI_Type_get_contents.
type derivation struct {
	old    *dataType // nil in a struct
	result *handle
	large  bool

	integers, addresses, largeCounts []int
	parts                            []part
	explicitBounds                   bool
}

// A part is count elements of a type, in all the blocks together.
type part struct {
	*dataType
	count int
}

func deriving(old *dataType, result *handle, large bool) *derivation {
	return &derivation{old: old, result: result, large: large}
}

func (d *derivation) ints(values ...int) *derivation {
	d.integers = append(d.integers, values...)
	return d
}

// counts records arguments that are ints, and bytes those that are MPI_Aint, unless the form is large.
func (d *derivation) counts(values ...int) *derivation { return d.record(&d.integers, values) }
func (d *derivation) bytes(values ...int) *derivation  { return d.record(&d.addresses, values) }

func (d *derivation) record(list *[]int, values []int) *derivation {
	if d.large {
		list = &d.largeCounts
	}
	*list = append(*list, values...)
	return d
}

func (d *derivation) elem() *datatype.Type { return d.old.bytes.Type }

func natural(counts ...int) {
	for _, count := range counts {
		if count < 0 {
			refuse(errCount, "count %d is negative", count)
		}
	}
}

func (d *derivation) contiguous(count int) error {
	natural(count)
	return d.counts(count).finish(C.MPI_COMBINER_CONTIGUOUS, datatype.Contiguous(count, d.elem()))
}

func (d *derivation) vector(count, length, stride int) error {
	natural(count, length)
	return d.counts(count, length, stride).finish(C.MPI_COMBINER_VECTOR, datatype.Vector(count, length, stride, d.elem()))
}

func (d *derivation) hvector(count, length, stride int) error {
	natural(count, length)
	return d.counts(count, length).bytes(stride).finish(C.MPI_COMBINER_HVECTOR, datatype.HVector(count, length, stride, d.elem()))
}

func (d *derivation) indexed(lengths, displs []int) error {
	natural(lengths...)
	d.counts(len(displs)).counts(lengths...).counts(displs...)
	return d.finish(C.MPI_COMBINER_INDEXED, datatype.Indexed(lengths, displs, d.elem()))
}

func (d *derivation) hindexed(lengths, displs []int) error {
	natural(lengths...)
	d.counts(len(displs)).counts(lengths...).bytes(displs...)
	return d.finish(C.MPI_COMBINER_HINDEXED, datatype.HIndexed(lengths, displs, d.elem()))
}

func (d *derivation) indexedBlock(length int, displs []int) error {
	natural(length)
	d.counts(len(displs), length).counts(displs...)
	return d.finish(C.MPI_COMBINER_INDEXED_BLOCK, datatype.Indexed(slices.Repeat([]int{length}, len(displs)), displs, d.elem()))
}

func (d *derivation) hindexedBlock(length int, displs []int) error {
	natural(length)
	d.counts(len(displs), length).bytes(displs...)
	return d.finish(C.MPI_COMBINER_HINDEXED_BLOCK, datatype.HIndexed(slices.Repeat([]int{length}, len(displs)), displs, d.elem()))
}

func (d *derivation) structure(lengths, displs []int, types address) error {
	natural(lengths...)
	var layouts []*datatype.Type
	for i, h := range array[handle](types, len(lengths)) {
		t := needDatatype(h)
		d.parts, layouts = append(d.parts, part{t, lengths[i]}), append(layouts, t.bytes.Type)
		d.explicitBounds = d.explicitBounds || t.explicitBounds && lengths[i] > 0
	}
	t := datatype.Struct(lengths, displs, layouts)
	if low, high := d.structBounds(displs); low != t.LowerBound() || high-low != t.Extent() {
		t = datatype.Resized(t, low, high-low)
	}
	return d.counts(len(displs)).counts(lengths...).bytes(displs...).finish(C.MPI_COMBINER_STRUCT, t)
}

// structBounds pads by C's alignments, which the layouts in bytes do not have.
func (d *derivation) structBounds(displs []int) (low, high int) {
	low, high = math.MaxInt, math.MinInt
	for i, p := range d.parts {
		if t := p.bytes; p.count > 0 && (p.explicitBounds || !d.explicitBounds && t.Size() > 0) {
			start, last := displs[i]+t.LowerBound(), (p.count-1)*t.Extent()
			low, high = min(low, start+min(last, 0)), max(high, start+t.Extent()+max(last, 0))
		}
	}
	switch {
	case low == math.MaxInt:
		return 0, 0
	case d.explicitBounds:
		return low, high
	}
	return low, high + (low-high)&(d.alignment()-1)
}

func (d *derivation) alignment() int {
	alignment := 1
	for _, p := range d.parts {
		if p.count > 0 {
			alignment = max(alignment, p.alignment)
		}
	}
	return alignment
}

func (d *derivation) resized(lowerBound, extent int) error {
	d.explicitBounds = true
	return d.bytes(lowerBound, extent).finish(C.MPI_COMBINER_RESIZED, datatype.Resized(d.elem(), lowerBound, extent))
}

func (d *derivation) dup() error {
	t := d.build(C.MPI_COMBINER_DUP, d.elem())
	t.record.committed = d.old.record.committed
	if err := fromC(C.copy_attributes(&t.record.object, &d.old.record.object)); err != nil {
		C.release(&t.record.object)
		*d.result = datatypeNull
		return err
	}
	return nil
}

func (d *derivation) finish(combiner C.int, bytes *datatype.Type) error {
	if err := bytes.Err(); err != nil {
		return fail(errArg, "%v", err)
	}
	d.build(combiner, bytes)
	return nil
}

func (d *derivation) build(combiner C.int, bytes *datatype.Type) *dataType {
	if d.old != nil {
		d.parts = []part{{d.old, bytes.Size() / max(d.elem().Size(), 1)}}
		d.explicitBounds = d.explicitBounds || d.old.explicitBounds
	}
	numbers := slices.Concat(d.integers, d.addresses, d.largeCounts)
	r := C.new_datatype(C.MPI_Count(len(numbers)), C.MPI_Count(len(d.parts)))
	copy(items(r.numbers, len(numbers)), convert[C.MPI_Count](numbers))
	r.num_integers, r.num_addresses, r.num_large_counts = C.MPI_Count(len(d.integers)), C.MPI_Count(len(d.addresses)), C.MPI_Count(len(d.largeCounts))
	low, high, _ := bytes.TrueBounds(1)
	r.combiner, r.size, r.true_lb, r.true_extent = combiner, C.MPI_Count(bytes.Size()), C.MPI_Count(low), C.MPI_Count(high-low)
	r.lb, r.extent = C.MPI_Count(bytes.LowerBound()), C.MPI_Count(bytes.Extent())
	for i, p := range d.parts {
		C.share(&p.record.object)
		items(r.parts, len(d.parts))[i] = C.struct_part{p.record, C.MPI_Count(p.count)}
		r.elements += C.MPI_Count(p.count) * p.record.elements
	}

	t := &dataType{record: r, element: d.element(), alignment: d.alignment(), explicitBounds: d.explicitBounds}
	var packed *datatype.Type
	if t.element != nil {
		packed = t.element.packed()
	}
	t.publish(bytes, packed)
	*d.result = handle(r.object.handle)
	return t
}

// element returns the predefined type of all the data, or nil. Parts with no data count only if all are so.
func (d *derivation) element() *dataType {
	withData := slices.DeleteFunc(slices.Clone(d.parts), func(p part) bool { return p.count == 0 || p.bytes.Size() == 0 })
	switch {
	case len(d.parts) == 0:
		return nil
	case len(withData) == 0:
		return d.parts[0].element
	case slices.ContainsFunc(withData, func(p part) bool { return p.element != withData[0].element }):
		return nil
	}
	return withData[0].element
}
