//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"sync"

	"github.com/mica-mpi/mica/internal/rma"
	"github.com/mica-mpi/mica/mpi"
)

// foreignOperators has the reductions that C applies. It is filled before the first window, in the
// order of the handles, so that all ranks number them alike.
var foreignOperators = map[*mpi.Op]rma.Operator{}

var defineForeignOperators = sync.OnceFunc(func() {
	for h := range handle(C.PREDEFINED) {
		t := datatypes.find(h)
		for op := handle(0); t != nil && op < handle(len(goOps)); op++ {
			if packed := t.packedOps[op]; packed != nil {
				foreignOperators[packed] = rma.DefineForeign(len(foreignOperators), packed, t.packed())
			}
		}
	}
})

func nameOf(o *C.struct_object) string { return C.GoString(&o.name[0]) }

// accumulating returns the operator that applies op to t, a target's type with data.
func (t *dataType) accumulating(op *opRecord) (o rma.Operator) {
	e := t.element
	switch goOp := goOps[op.object.handle]; {
	case goOp == mpi.NoOp:
		o = rma.NoOp
	case goOp == mpi.Replace:
		o = rma.Replace
	case e == nil || e.record.family == C.C_ONLY:
		o = foreignOperators[t.reducing(op)]
	default:
		var err error
		if o, err = rma.Bind(goOp, e.typed.Type); err != nil {
			refuse(errOp, "%s has no meaning on %s", nameOf(&op.object), nameOf(&e.record.object))
		}
	}
	if e != nil && e.record.size != e.record.true_extent {
		o |= rma.Padded
	}
	return o
}

// isNoOp refuses an operator that no window takes.
func isNoOp(op *opRecord) bool {
	if isUserOp(op) {
		refuse(errOp, "a window takes only the predefined operators")
	}
	return goOps[op.object.handle] == mpi.NoOp
}

// needElementsOf refuses an origin's type that a reduction would misread. As in a message, the sign of
// an integer is not checked, and bytes match anything.
func (t *dataType) needElementsOf(target *dataType) {
	if t.element == target.element {
		return
	}
	if t.element == nil {
		refuse(errType, "the origin's datatype has several types of element, and a reduction takes only one")
	}
	have, want := t.element.record, target.element.record
	alike := have.family == want.family && have.reduce == want.reduce || isInteger(have) && isInteger(want)
	if raw := have.size == 1 && (have.family == C.UNSIGNED || have.family == C.C_ONLY); !raw && (!alike || have.size != want.size) {
		refuse(errType, "the origin has elements of %s, but the target of %s", nameOf(&have.object), nameOf(&want.object))
	}
}

func isInteger(t *C.struct_datatype) bool { return t.family == C.SIGNED || t.family == C.UNSIGNED }

func (t *dataType) needPredefined() *dataType {
	if !t.record.permanent {
		refuse(errType, "this call takes only a predefined datatype")
	}
	return t
}

// maxSwapBytes is the size of the largest integer that Go has.
const maxSwapBytes = 8

// swapBytes returns the size of a type that MPI_Compare_and_swap takes.
func (t *dataType) swapBytes() int {
	if r := t.needPredefined().element.record; !isInteger(r) && r.family != C.BOOLEAN {
		refuse(errType, "%s is neither a boolean nor an integer of up to %d bytes", nameOf(&r.object), maxSwapBytes)
	}
	return t.denseBytes
}
