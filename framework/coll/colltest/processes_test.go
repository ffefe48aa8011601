package colltest_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestBuiltInsOverProcesses(t *testing.T) {
	// The larger segment edge lies past the eager limit of either transport.
	suite := colltest.Suite{Ranks: []int{3}, SegmentBytes: []int{66000}}
	sample := []coll.Operation{coll.Bcast, coll.Reduce, coll.Allreduce, coll.Alltoallv, coll.Barrier}
	if testing.Short() {
		suite.SegmentBytes = []int{64}
	}
	for _, transport := range []string{"shm", "tcp"} {
		for component, operations := range map[string][]coll.Operation{"libnbc": sample, "tuned": sample, "adapt": sample[:2]} {
			t.Run(transport+"/"+component, func(t *testing.T) {
				if transport == "shm" && runtime.GOOS != "linux" {
					t.Skip("shm needs Linux")
				}
				suite.Operations, suite.Forms = operations, nil
				if component == "libnbc" {
					suite.Forms = []coll.Form{coll.Persistent}
				}
				testjob.Run(t, 3, func(world *mpi.Comm) error {
					if got := world.Transport((world.Rank() + 1) % 3); got != transport {
						return fmt.Errorf("the transport is %s, want %s", got, transport)
					}
					return suite.CheckComm(world, component)
				}, "btl="+transport, "btl_tcp_if_include=127.0.0.0/8", "coll=libnbc,"+component, "coll_adapt_priority=100")
			})
		}
	}
}
