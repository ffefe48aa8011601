package reduce

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/reduce/internal/kernel"
)

// A Kernel is an operator bound to a type by [Op.Bind]. It is a small comparable
// value, safe for concurrent use. The zero Kernel applies only to empty operands.
type Kernel struct {
	labelled
	op   *Op
	loop *kernel.Kernel // nil for a user's operator, and for a type with no data
}

// labelled gives the embedded field a name that is not exported.
type labelled = typesig.Labelled

// Op returns the operator, or nil for the zero Kernel.
func (k Kernel) Op() *Op { return k.op }

// ElementBytes returns the unit at which packed data may be cut: the size of a
// basic element, of a [Loc], or of the T of [NewOp]. It is at least 1. Ranks that
// describe the same data by different types agree on it.
func (k Kernel) ElementBytes() int {
	switch {
	case k.loop != nil:
		return k.loop.ElementBytes()
	case k.op != nil && k.op.user != nil:
		return k.op.user.elementBytes
	}
	return 1
}

// Apply sets dst to left op right, element by element; left comes from the lower
// ranks. The three hold packed data of one length, a multiple of ElementBytes, or
// else the error is [errs.ErrCount]. They need no alignment. dst may be exactly
// left or exactly right, and otherwise overlaps neither. Only dst is written.
//
// A panic in a user's function is returned as [errs.ErrOp], and leaves dst
// partly written.
func (k Kernel) Apply(dst, left, right []byte) error {
	n := len(dst)
	if len(left) == n && len(right) == n {
		switch {
		case n == 0:
			return nil
		case k.loop != nil:
			// The predefined elements are all a power of two in size.
			if n&(k.loop.ElementBytes()-1) == 0 {
				k.loop.Apply(dst, left, right)
				return nil
			}
		case k.op == nil || k.op.user == nil:
			return errs.New(errs.ErrOp, "%v was bound to no data, but is applied to %d bytes", k.op, n)
		case n%k.op.user.elementBytes == 0:
			return k.op.applyUser(dst, left, right)
		}
	}
	return errs.New(errs.ErrCount, "%v is applied to %d and %d bytes for a result of %d; all must be the same multiple of %d",
		k.op, len(left), len(right), n, k.ElementBytes())
}
