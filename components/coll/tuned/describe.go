package tuned

import (
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

// Default gives the cost model in bench/ the choice for a communicator of any size.
func (*component) Default(op coll.Operation, bytes int, shape algorithm.Shape) algorithm.Choice {
	return byDefault(op, bytes, shape, algorithm.Tuning{})
}
