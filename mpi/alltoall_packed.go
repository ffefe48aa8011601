package mpi

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// AlltoallPacked sends counts[i] elements of s to rank i, in rank order. It returns what
// each rank sent to this one, in one slice in rank order, and their counts. If any rank's
// counts are not one for each peer, or do not add up to len(s), all get [ErrCount].
func AlltoallPacked[T any](c *Comm, s []T, counts []int) ([]T, []int, error) {
	if err := checkHelper[T](c); err != nil {
		return nil, nil, c.wrap(calls.AlltoallPacked, err)
	}
	refusal, received := checkPacked(len(s), counts, len(c.peers)), make([]int, len(c.peers))
	if refusal != nil {
		counts, _ = countParts[T](c, nil, refusal)
	}
	err := c.exchangeCounts(refusal, received, func() error {
		return c.alltoall(coll.Blocking, Slice(counts), Slice(received)).runAs(calls.AlltoallPacked)
	})
	var got []T
	if err == nil {
		total := 0
		for _, count := range received {
			total += count
		}
		got = make([]T, total)
		err = c.alltoallv(coll.Blocking, new(Slice(s).Blocks(counts, nil)), new(Slice(got).Blocks(received, nil))).runAs(calls.AlltoallPacked)
	}
	if err != nil {
		return nil, nil, c.wrapAs(calls.AlltoallPacked, err)
	}
	return got, received, nil
}

func checkPacked(length int, counts []int, peers int) error {
	if len(counts) != peers {
		return errs.New(errs.ErrCount, "there are %d counts for %d peers; give one for each", len(counts), peers)
	}
	total := 0
	for peer, count := range counts {
		if uint(count) > uint(length) {
			return errs.New(errs.ErrCount, "count %d for rank %d is outside [0, %d]", count, peer, length)
		}
		total += count
	}
	if total != length {
		return errs.New(errs.ErrCount, "the counts add up to %d, but the slice has %d elements", total, length)
	}
	return nil
}
