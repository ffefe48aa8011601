package mpi_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// roundedSums returns the sums of the same random floats by Allreduce's three forms.
func roundedSums(c *mpi.Comm, count int) (sums [3][]float64, err error) {
	random, terms := rand.New(rand.NewPCG(uint64(c.Rank()), 0)), make([]float64, count)
	for i := range terms {
		terms[i] = random.NormFloat64()
	}
	for form := range sums {
		sums[form] = make([]float64, count)
	}
	persistent, err := c.AllreduceInit(mpi.Slice(terms), mpi.Slice(sums[2]), mpi.Sum)
	if err != nil {
		return sums, err
	}
	return sums, errors.Join(c.Allreduce(mpi.Slice(terms), mpi.Slice(sums[0]), mpi.Sum), persistent.Start(),
		mpi.WaitAll(c.Iallreduce(mpi.Slice(terms), mpi.Slice(sums[1]), mpi.Sum), persistent), persistent.Free())
}

func TestLibnbcRoundsAlikeInEveryFormAndTransport(t *testing.T) {
	const ranks = 5
	overEveryTransport(t, ranks, func(world *mpi.Comm) error {
		c, err := world.Dup(mpi.Info{"coll_libnbc_priority": "100"})
		if err != nil {
			return err
		}
		for _, count := range []int{100, 40_000} {
			got, err := roundedSums(c, count)
			if err != nil {
				return err
			}
			if c.Rank() != 0 {
				continue
			}
			err = mpi.Run(ranks, func(other *mpi.Comm) error {
				want, err := roundedSums(other, count)
				if slices.ContainsFunc(got[:], func(sum []float64) bool { return !slices.Equal(sum, want[0]) }) {
					return errors.Join(errors.New("the sums differ from those of a job of goroutines"), err)
				}
				return err
			}, mpi.WithParam("coll", "libnbc"), mpi.WithParam("btl", "inproc"))
			if err != nil {
				return err
			}
		}
		return nil
	})
}
