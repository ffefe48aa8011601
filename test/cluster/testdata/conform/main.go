// Conform checks the coll component that its argument names on the job's ranks.
package main

import (
	"os"

	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		return colltest.Suite{Ranks: []int{world.Size()}, SegmentBytes: []int{256}, KeepsInput: true}.CheckComm(world, os.Args[1])
	})
}
