package sm

import (
	"fmt"

	"github.com/mica-mpi/mica/framework/coll"
)

// shape is what the ranks of a call must have passed alike.
type shape uint64

const (
	operationBits = 5
	rootBits      = 19
)

func shapeOf(a *coll.Args) shape {
	return shape(a.Bytes)<<(operationBits+rootBits) | shape(a.Root)<<operationBits | shape(a.Operation)
}

func (s shape) operation() coll.Operation { return coll.Operation(s & (1<<operationBits - 1)) }
func (s shape) root() int                 { return int(s >> operationBits & (1<<rootBits - 1)) }
func (s shape) bytes() int                { return int(s >> (operationBits + rootBits)) }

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
