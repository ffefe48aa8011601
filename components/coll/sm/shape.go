package sm

import (
	"fmt"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
)

// shape is what the ranks of a call must have passed alike. From the lowest bits up:
// the label, the operation, the root and the bytes. Calls whose bytes overflow it are
// handed down, and so compared again.
type shape uint64

const (
	operationShift = 10
	rootShift      = operationShift + 5
	bytesShift     = rootShift + 14
)

func shapeOf(a *coll.Args) shape {
	s := shape(a.Bytes)<<bytesShift | shape(a.Root)<<rootShift | shape(a.Operation)<<operationShift
	if a.Bytes > 0 {
		s |= shape(a.Label())
	}
	return s
}

func (s shape) label() uint16 { return uint16(s % (1 << operationShift)) }
func (s shape) operation() coll.Operation {
	return coll.Operation(s % (1 << rootShift) >> operationShift)
}
func (s shape) root() int  { return int(s % (1 << bytesShift) >> rootShift) }
func (s shape) bytes() int { return int(s >> bytesShift) }

// checkShape takes the shape of a rank's post where it is not this rank's own.
func (t *team) checkShape(rank int, theirs shape) error {
	if theirs>>operationShift != t.shape>>operationShift {
		return errs.New(errs.ErrMismatch, "rank %d is in %v, but this rank is in %v", rank, theirs, t.shape)
	}
	return t.call.CheckLabel(rank, theirs.label())
}

// String returns text such as "bcast of 8 bytes with root 0".
func (s shape) String() string {
	op := s.operation()
	text := op.String()
	if op != coll.Barrier {
		text += fmt.Sprintf(" of %d bytes", s.bytes())
	}
	if op.Rooted() {
		text += fmt.Sprintf(" with root %d", s.root())
	}
	return text
}
