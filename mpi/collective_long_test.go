//go:build long

package mpi_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func TestHundredThousandReductions(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error { return outlastCounters(c, 100_000) })
}

func TestHundredThousandDups(t *testing.T) { checkDupsLeakNothing(t, 100_000) }

func TestBroadcastPast2To31(t *testing.T) {
	runGoroutines(t, 2, func(world *mpi.Comm) error {
		adapt, err := world.Dup(mpi.Info{"coll_adapt_priority": "100"})
		data := make([]byte, 1<<31+8)
		for _, bcast := range []func() error{
			func() error { return world.Bcast(mpi.Slice(data), 0) },
			func() error { return errorOf(adapt.Ibcast(mpi.Slice(data), 0).Wait()) },
		} {
			for i := range data {
				data[i] = byte(i % 251 * (1 - world.Rank()))
			}
			if err = errors.Join(err, bcast()); err != nil {
				return err
			}
			for i, b := range data {
				if b != byte(i%251) {
					return fmt.Errorf("byte %d is %d", i, b)
				}
			}
		}
		return nil
	})
}
