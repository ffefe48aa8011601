package mpi_test

import (
	"cmp"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// A target's answer goes straight to the origin, while the revocation may go through other ranks.
func TestAnAccessToARevokedWindowIsNoDeath(t *testing.T) {
	err := mpi.Run(8, func(world *mpi.Comm) (err error) {
		for round, c := 0, world; round < 200 && err == nil; round++ {
			first := true
			c, err = mpi.Survive(c, func(c *mpi.Comm) error {
				if !first {
					return nil
				}
				first = false
				w, err := mpi.NewWindow(c, make([]int, 1))
				if err != nil {
					return err
				}
				if err = w.Fence(); c.Rank() == 0 {
					err = cmp.Or(c.Revoke(), w.Fence())
				}
				for err == nil {
					_, err = w.FetchAndOp(1, 0, 0, mpi.Sum)
				}
				return cmp.Or(err, w.Free())
			})
		}
		return err
	}, mpi.WithParam("mpi_ft_enable", "true"))
	if err != nil {
		t.Fatal(err)
	}
}
