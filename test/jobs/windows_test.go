//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// Freed windows keep their addresses, while other segments, such as coll/sm's, come and go among them.
func TestFreedWindowsLeaveNoMappingsOrPageTables(t *testing.T) {
	mappings := func() float64 {
		return float64(strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "\n"))
	}
	t.Log(testjob.Run(t, 1, func(c *mpi.Comm) error {
		random, mappingsBefore, tablesBefore := rand.New(rand.NewPCG(1, 1)), mappings(), mebibytes("VmPTE")
		lasting := must(mpi.AllocWindow[byte](c, 1))
		lasting.Local()[0] = 7
		var first []byte
		useSome := func() {
			for range 5 {
				w := must(mpi.AllocWindow[byte](c, []int{1, 14_000, 240_000, 570_000}[random.IntN(4)], mpi.Info{"osc": "pt2pt"}))
				if w.Local()[0]++; first == nil {
					first = w.Local()
				}
				must(0, w.Free())
			}
		}
		for range 300 {
			other := must(shmem.Create(1<<20 + 8192))
			useSome()
			must(0, other.Close())
			useSome()
		}
		if lasting.Local()[0] != 7 || first[0] != 0 {
			return fmt.Errorf("a window holds %d and a freed one %d, want 7 and 0", lasting.Local()[0], first[0])
		}
		return errors.Join(below("added mappings", mappings()-mappingsBefore, 60), below("added MiB of page tables", mebibytes("VmPTE")-tablesBefore, 0.7))
	}).Stdout)
}
