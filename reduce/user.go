package reduce

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce/internal/kernel"
)

// NewOp returns an operator on T, and on the types built from T. The function
// sets inout[i] = in[i] op inout[i], where in comes from the lower ranks. The
// operator must be associative; if it is not commutative, operands are combined in
// rank order.
//
// f may be called on any part of the data, from any goroutine, and concurrently.
// It must not write to in, keep either slice, or call Mica. If it panics, the
// reduction fails with [errs.ErrOp]. So does every use of an operator whose f is
// nil or whose T holds pointers. If f exits its goroutine, that goroutine panics.
func NewOp[T any](f func(in, inout []T), commutative bool) *Op {
	t, element := datatype.For[T](), reflect.TypeFor[T]()
	u := &userOp{element: element, elementBytes: max(1, t.Size())}
	u.call = func(in, inout []byte) { f(kernel.Elements[T](in), kernel.Elements[T](inout)) }
	u.pieceBytes = max(1, scratchBytes/u.elementBytes) * u.elementBytes

	op := &Op{domain: fmt.Sprintf("%v and types built from it", element), ordered: !commutative, code: typesig.UserDefined, user: u}
	op.name = fmt.Sprintf("NewOp[%v](commutative)", element)
	if !commutative {
		op.name = fmt.Sprintf("NewOp[%v](non-commutative)", element)
	}
	switch {
	case f == nil:
		u.err = errs.New(errs.ErrOp, "the function of %v is nil", op)
	case t.Err() != nil:
		u.err = errs.New(errs.ErrOp, "%v: %s", op, t.Err().Error())
	case t.Size() == 0:
		u.call = func(_, _ []byte) {}
	}
	return op
}

type userOp struct {
	err          error
	element      reflect.Type
	elementBytes int
	pieceBytes   int // the most whole elements that fit in scratchBytes, or one
	call         func(in, inout []byte)
}

// scratchBytes keeps a piece in the first-level cache between its copy and its use.
const scratchBytes = 16 << 10

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

func (u *userOp) appliesTo(content *typesig.Content) bool {
	return slices.Contains(content.Units, u.element)
}

// applyUser fits the two-operand function to three operands, which are not empty.
func (op *Op) applyUser(dst, left, right []byte) (err error) {
	returned := false
	defer func() {
		if value := recover(); value != nil {
			err = errs.New(errs.ErrOp, "%v panicked: %v", op, value)
		} else if !returned {
			// Goexit cannot be stopped, and this goroutine may hold the lock that every
			// other call of the rank needs.
			panic(errs.New(errs.ErrOp, "%v exited its goroutine, as by runtime.Goexit or testing.T.FailNow", op))
		}
	}()
	u := op.user
	switch {
	case &dst[0] == &left[0]:
		u.applyOntoLeft(dst, right)
	case &dst[0] == &right[0]:
		u.call(left, dst)
	default:
		for start := 0; start < len(dst); start += u.pieceBytes {
			end := min(start+u.pieceBytes, len(dst))
			copy(dst[start:end], right[start:end])
			u.call(left[start:end], dst[start:end])
		}
	}
	returned = true
	return nil
}

// applyOntoLeft works on copies of right. Swapping the operands of a commutative
// operator would spare that, but could change bits that two ranks must agree on.
func (u *userOp) applyOntoLeft(left, right []byte) {
	scratch := scratchPool.Get().(*[]byte)
	for start := 0; start < len(left); start += u.pieceBytes {
		end := min(start+u.pieceBytes, len(left))
		*scratch = append((*scratch)[:0], right[start:end]...)
		u.call(left[start:end], *scratch)
		copy(left[start:end], *scratch)
	}
	scratchPool.Put(scratch)
}
