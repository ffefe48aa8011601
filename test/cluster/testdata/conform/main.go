// Conform checks the coll component that its argument names on the job's ranks, or after
// osc/ the one-sided component.
package main

import (
	"os"
	"strings"

	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/framework/osc/osctest"
	"github.com/mica-mpi/mica/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		if name, oneSided := strings.CutPrefix(os.Args[1], "osc/"); oneSided {
			return osctest.Suite{}.CheckComm(world, name)
		}
		return colltest.Suite{Ranks: []int{world.Size()}, SegmentBytes: []int{256}, KeepsInput: true}.CheckComm(world, os.Args[1])
	})
}
