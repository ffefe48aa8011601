package main

import (
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func TestTwinPrimesBelowHalfAMillion(t *testing.T) {
	for _, nodes := range [][]int{{0}, {0, 0, 0}, {0, 1, 0, 1, 1}} {
		err := mpi.Run(len(nodes), func(world *mpi.Comm) error {
			twins, err := countTwins(world, 500_000)
			if twins != 4565 {
				t.Errorf("on nodes %v there are %d, want 4565", nodes, twins)
			}
			return err
		}, mpi.WithNodes(nodes...))
		if err != nil {
			t.Error(err)
		}
	}
}
