package mpi_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func TestReduceScatterInPlaceLeavesTheRestOfTheInput(t *testing.T) {
	err := mpi.Run(3, func(c *mpi.Comm) error {
		even, uneven := []int32{1, 1, 1}, slices.Repeat([]int32{1}, 4)
		return errors.Join(
			c.ReduceScatterBlock(mpi.InPlace, mpi.Slice(even), mpi.Sum),
			equal("equal blocks", fmt.Sprint(even), "[3 1 1]"),
			c.ReduceScatter(mpi.InPlace, mpi.Slice(uneven), []int{0, 3, 1}, mpi.Sum),
			equal("unequal blocks", fmt.Sprint(uneven), []string{"[1 1 1 1]", "[3 3 3 1]", "[3 1 1 1]"}[c.Rank()]))
	})
	if err != nil {
		t.Error(err)
	}
}
