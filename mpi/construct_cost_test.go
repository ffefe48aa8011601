package mpi_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// Collecting what it allocates is much of a constructor's time.
func TestACommunicatorWithOneCallAllocatesLittle(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector empties pools at random")
	}
	const rounds, mostBytes = 1000, 6 << 10
	err := mpi.Run(1, func(world *mpi.Comm) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range rounds {
			c, err := world.Split(0, 0)
			if err := errors.Join(err, c.Barrier(), c.Free()); err != nil {
				return err
			}
		}
		runtime.ReadMemStats(&after)
		if bytes := (after.TotalAlloc - before.TotalAlloc) / rounds; bytes > mostBytes {
			return fmt.Errorf("Split, Barrier and Free allocate %d bytes, want at most %d", bytes, mostBytes)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
