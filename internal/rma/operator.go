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

// Reduction is a predefined operator on one type of element.
type Reduction struct {
	Kernel  reduce.Kernel
	Element *datatype.Type
}

// bound has the reductions by Operator. Element is nil where there is none.
var bound = sync.OnceValue(func() []Reduction {
	all := make([]Reduction, int(firstReduction)+len(reductions)*kinds)
	elements := slices.Concat(
		withLoc[uint8](), withLoc[uint16](), withLoc[uint32](), withLoc[uint64](), withLoc[int8](), withLoc[int16](),
		withLoc[int32](), withLoc[int64](), withLoc[float32](), withLoc[float64](),
		[]*datatype.Type{datatype.For[complex64](), datatype.For[complex128](), datatype.For[bool]()})
	for i, op := range reductions {
		for _, t := range elements {
			if kernel, err := op.Bind(t); err == nil && kernel.ElementBytes() == t.Size() {
				all[reductionOf(i, t)] = Reduction{kernel, t}
			}
		}
	}
	return all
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

// Bind returns the Operator that applies op to data of a valid type t.
func Bind(op *reduce.Op, t *datatype.Type) (Operator, error) {
	index := slices.Index(reductions[:], op)
	switch {
	case index >= 0:
		if o := reductionOf(index, t); bound()[o].Element != nil {
			return o, nil
		}
	case op == reduce.Replace:
		return Replace, nil
	case op == reduce.NoOp:
		return NoOp, nil
	}
	if _, err := op.Bind(t); err != nil || index >= 0 && t.Size() == 0 {
		return NoOp, err
	}
	return NoOp, errs.New(errs.ErrOp, "a window cannot apply %v to %v; it takes the predefined operators, Replace and NoOp", op, t)
}

// Reduction returns what o reduces, or nil if it is no reduction. o may have come off the wire.
func (o Operator) Reduction() *Reduction {
	if all := bound(); int(o) < len(all) && all[o].Element != nil {
		return &all[o]
	}
	return nil
}

// ElementBytes returns the size of what o combines, which is 1 unless it is a reduction, or 0 if
// there is no such operator.
func (o Operator) ElementBytes() int {
	if o < firstReduction {
		return 1
	}
	if r := o.Reduction(); r != nil {
		return r.Element.Size()
	}
	return 0
}
