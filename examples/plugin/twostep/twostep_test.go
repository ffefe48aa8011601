package twostep

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestConformance(t *testing.T) {
	colltest.Check(t, "twostep")
}

func TestConformanceAboveAdapt(t *testing.T) {
	colltest.Suite{Ranks: []int{2, 5}}.Check(t, "twostep", mpi.WithParam("coll_adapt_priority", "40"))
}

func TestAnotherOperatorOnOneRankFailsAll(t *testing.T) {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		op := mpi.Sum
		if world.Rank() == 3 {
			op = mpi.Max
		}
		if _, err := world.Iallreduce(mpi.InPlace, mpi.Ptr(new(int)), op).Wait(); !errors.Is(err, mpi.ErrMismatch) {
			return fmt.Errorf("want ErrMismatch, got: %w", err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
