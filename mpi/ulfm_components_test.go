package mpi_test

import (
	"runtime"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestBuiltInCollectivesLetGoAfterAFailure(t *testing.T) {
	overShm := mpi.WithParam("btl", "^inproc")
	for component, opts := range map[string][]mpi.Option{
		"libnbc": {mpi.WithParam("coll", "libnbc")},
		"tuned":  {mpi.WithParam("coll", "tuned,libnbc")},
		"adapt":  {mpi.WithParam("coll_adapt_priority", "100")},
		"sm":     {overShm, mpi.WithNodes(0, 0, 0, 0, 0)},
		"han":    {overShm, mpi.WithNodes(0, 1, 0, 1, 1)},
	} {
		t.Run(component, func(t *testing.T) {
			if component == "sm" && runtime.GOOS != "linux" {
				t.Skip("there is no btl shm")
			}
			suite := colltest.Suite{Ranks: []int{5}, SegmentBytes: []int{4 << 10}}
			if testing.Short() {
				suite.Operations = []coll.Operation{coll.Bcast}
			}
			if err := suite.RunFailures(component, opts...); err != nil {
				t.Fatal(err)
			}
		})
	}
}
