//go:build long

package mpi_test

import (
	"errors"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestAccessesPastTwoGibibytes(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector would need 40 GB")
	}
	const n = 1<<31 + 4099
	for _, component := range []string{"sm", "pt2pt"} {
		t.Run(component, func(t *testing.T) {
			testjob.Run(t, 2, func(c *mpi.Comm) error {
				return inWindow(c, n*c.Rank(), func(w *mpi.Window[byte]) error {
					if c.Rank() == 1 {
						return nil
					}
					data, tail := make([]byte, n), make([]byte, 2) // untouched pages take no memory
					data[n-1] = 3
					err := errors.Join(w.Put(data, 1, 0), w.Flush(1), w.Accumulate(data, 1, 0, mpi.Sum), w.Flush(1), w.Get(tail, 1, n-2), w.Flush(1))
					return errors.Join(err, firstDifference(tail, []byte{0, 6}))
				})
			}, "osc="+component)
		})
	}
}
