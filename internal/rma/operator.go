package rma

import (
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce"
)

// Operator is what an operation does to the target's bytes. It is the same in every process.
type Operator uint16

// The operators that need no type. Each of the others is an index in reductions and a
// kind of element.
const (
	NoOp Operator = iota
	Replace
	CompareAndSwap
	firstReduction
)

var reductions = [...]*reduce.Op{
	reduce.Sum, reduce.Prod, reduce.Min, reduce.Max, reduce.Land, reduce.Lor, reduce.Lxor,
	reduce.Band, reduce.Bor, reduce.Bxor, reduce.MinLoc, reduce.MaxLoc,
}

const kinds = int(typesig.Mixed) + 1

// The commonest reductions. Sum is the first of reductions.
const (
	sumOfInt64   = firstReduction + Operator(typesig.Int64)
	sumOfUint64  = firstReduction + Operator(typesig.Uint64)
	sumOfFloat64 = firstReduction + Operator(typesig.Float64)
)

// Reduction is a predefined operator on one type of element.
type Reduction struct {
	Kernel  reduce.Kernel
	Element *datatype.Type
}

// bound has the reductions by Operator. Element is nil where there is none. bindAll fills it
// before the first window exists, so that no access has to ask.
var bound [firstForeign + maxForeign]Reduction

var bindAll = sync.OnceFunc(func() {
	elements := slices.Concat(
		withLoc[uint8](), withLoc[uint16](), withLoc[uint32](), withLoc[uint64](), withLoc[int8](), withLoc[int16](),
		withLoc[int32](), withLoc[int64](), withLoc[float32](), withLoc[float64](),
		withLoc[datatype.Float16](), withLoc[datatype.BFloat16](),
		[]*datatype.Type{datatype.For[complex64](), datatype.For[complex128](), datatype.For[bool]()})
	for i, op := range reductions {
		for _, t := range elements {
			if kernel, err := op.Bind(t); err == nil && kernel.ElementBytes() == t.Size() {
				bound[reductionOf(i, t)] = Reduction{kernel, t}
			}
		}
	}
})

func withLoc[T any]() []*datatype.Type {
	return []*datatype.Type{datatype.For[T](), datatype.For[reduce.Loc[T]]()}
}

func reductionOf(index int, t *datatype.Type) Operator {
	content, op := typesig.ContentOf(t), reductions[index]
	kind := content.Kind
	if op == reduce.MinLoc || op == reduce.MaxLoc {
		kind = content.LocKind
	}
	return firstReduction + Operator(index*kinds+int(kind))
}

// Bind returns the Operator that applies op to data of a valid type t. Some window must have its memory.
func Bind(op *reduce.Op, t *datatype.Type) (Operator, error) {
	index := slices.Index(reductions[:], op)
	switch {
	case index >= 0:
		if o := reductionOf(index, t); bound[o].Element != nil {
			return o, nil
		}
	case op == reduce.Replace:
		return Replace, nil
	case op == reduce.NoOp:
		return NoOp, nil
	}
	return NoOp, whyUnbound(op, t, index >= 0)
}

// whyUnbound returns nil for a predefined operator on a type with no data.
func whyUnbound(op *reduce.Op, t *datatype.Type, predefined bool) error {
	if _, err := op.Bind(t); err != nil || predefined && t.Size() == 0 {
		return err
	}
	return errs.New(errs.ErrOp, "a window cannot apply %v to %v; it takes the predefined operators, Replace and NoOp", op, t)
}

// IsReduction is for an Operator that Bind has returned.
func (o Operator) IsReduction() bool { return o >= firstReduction }

// Reduction returns what o reduces, or nil if it is no reduction. o may have come off the wire.
func (o Operator) Reduction() *Reduction {
	o &^= Padded
	if bindAll(); int(o) < len(bound) && bound[o].Element != nil {
		return &bound[o]
	}
	return nil
}

// ElementBytes returns the size of what o combines, which is 1 unless it is a reduction or
// Padded, or 0 if there is no such operator.
func (o Operator) ElementBytes() int {
	switch {
	case o < firstReduction:
		return 1
	case o&Padded != 0:
		return o.paddedElementBytes()
	}
	if r := o.Reduction(); r != nil {
		return r.Element.Size()
	}
	return 0
}
