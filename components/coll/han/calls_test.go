package han_test

import (
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// call makes a collective call in which a block has n elements, or n plus its rank if
// they may differ, and checks the result. The last rank is the root.
type call struct {
	run func(c *mpi.Comm, n int) error
	// leastBlocks is how many blocks must cross the network, given the ranks of each node.
	// The root's is the first.
	leastBlocks func(nodes []int, ranks int) int
}

// block returns a rank's data, from the given element on.
func block(rank, first, n int) []int64 {
	data := make([]int64, n)
	for i := range data {
		data[i] = int64(rank)<<32 + int64(first+i)
	}
	return data
}

// total returns the sum of all ranks' data.
func total(ranks, first, n int) []int64 {
	data := make([]int64, n)
	for rank := range ranks {
		for i, v := range block(rank, first, n) {
			data[i] += v
		}
	}
	return data
}

// joined returns all ranks' blocks, and their counts.
func joined(ranks, n, growth int) (data []int64, counts []int) {
	for rank := range ranks {
		data, counts = append(data, block(rank, 0, n+rank*growth)...), append(counts, n+rank*growth)
	}
	return data, counts
}

func toEachOtherNode(nodes []int, _ int) int      { return len(nodes) - 1 }
func allToEachOtherNode(nodes []int, p int) int   { return (len(nodes) - 1) * p }
func thoseOffTheRootsNode(nodes []int, p int) int { return p - nodes[0] }

var calls = map[string]call{
	"bcast": {func(c *mpi.Comm, n int) error {
		data := block(c.Rank(), 0, n)
		return same(c.Bcast(mpi.Slice(data), c.Size()-1), data, block(c.Size()-1, 0, n))
	}, toEachOtherNode},
	"reduce": {func(c *mpi.Comm, n int) error {
		got, want := make([]int64, n), make([]int64, n)
		if c.Rank() == c.Size()-1 {
			want = total(c.Size(), 0, n)
		}
		return same(c.Reduce(mpi.Slice(block(c.Rank(), 0, n)), mpi.Slice(got), mpi.Sum, c.Size()-1), got, want)
	}, toEachOtherNode},
	"allreduce": {func(c *mpi.Comm, n int) error {
		data := block(c.Rank(), 0, n)
		return same(c.Allreduce(mpi.InPlace, mpi.Slice(data), mpi.Sum), data, total(c.Size(), 0, n))
	}, func(nodes []int, _ int) int { return 2 * (len(nodes) - 1) }},
	"allgather": {func(c *mpi.Comm, n int) error {
		want, _ := joined(c.Size(), n, 0)
		got := make([]int64, len(want))
		return same(c.Allgather(mpi.Slice(block(c.Rank(), 0, n)), mpi.Slice(got)), got, want)
	}, allToEachOtherNode},
	"allgatherv": {func(c *mpi.Comm, n int) error {
		want, counts := joined(c.Size(), n, 1)
		got := make([]int64, len(want))
		return same(c.Allgatherv(mpi.Slice(block(c.Rank(), 0, n+c.Rank())), mpi.Slice(got).Blocks(counts, nil)), got, want)
	}, allToEachOtherNode},
	"reduce_scatter_block": {func(c *mpi.Comm, n int) error {
		got := make([]int64, n)
		return same(c.ReduceScatterBlock(mpi.Slice(block(c.Rank(), 0, n*c.Size())), mpi.Slice(got), mpi.Sum), got, total(c.Size(), n*c.Rank(), n))
	}, allToEachOtherNode},
	"reduce_scatter": {func(c *mpi.Comm, n int) error {
		all, counts := joined(c.Size(), n, 1)
		before, _ := joined(c.Rank(), n, 1)
		got := make([]int64, n+c.Rank())
		return same(c.ReduceScatter(mpi.Slice(block(c.Rank(), 0, len(all))), mpi.Slice(got), counts, mpi.Sum), got, total(c.Size(), len(before), len(got)))
	}, allToEachOtherNode},
	"gather": {func(c *mpi.Comm, n int) error {
		want, _ := joined(c.Size(), n, 0)
		got := atRootBlank(c, want)
		return same(c.Gather(mpi.Slice(block(c.Rank(), 0, n)), mpi.Slice(got), c.Size()-1), got, want)
	}, thoseOffTheRootsNode},
	"gatherv": {func(c *mpi.Comm, n int) error {
		want, counts := joined(c.Size(), n, 1)
		got := atRootBlank(c, want)
		return same(c.Gatherv(mpi.Slice(block(c.Rank(), 0, n+c.Rank())), mpi.Slice(got).Blocks(counts, nil), c.Size()-1), got, want)
	}, thoseOffTheRootsNode},
	"scatter": {func(c *mpi.Comm, n int) error {
		all, _ := joined(c.Size(), n, 0)
		got := make([]int64, n)
		return same(c.Scatter(mpi.Slice(all), mpi.Slice(got), c.Size()-1), got, block(c.Rank(), 0, n))
	}, thoseOffTheRootsNode},
	"scatterv": {func(c *mpi.Comm, n int) error {
		all, counts := joined(c.Size(), n, 1)
		got := make([]int64, n+c.Rank())
		return same(c.Scatterv(mpi.Slice(all).Blocks(counts, nil), mpi.Slice(got), c.Size()-1), got, block(c.Rank(), 0, len(got)))
	}, thoseOffTheRootsNode},
	"alltoall": {func(c *mpi.Comm, n int) error {
		var want []int64
		for rank := range c.Size() {
			want = append(want, block(rank, n*c.Rank(), n)...)
		}
		got := make([]int64, len(want))
		return same(c.Alltoall(mpi.Slice(block(c.Rank(), 0, len(got))), mpi.Slice(got)), got, want)
	}, func(nodes []int, ranks int) (blocks int) {
		for _, members := range nodes {
			blocks += members * (ranks - members)
		}
		return blocks
	}},
}

// atRootBlank returns zeros on the root, and elsewhere what a gather should give it.
func atRootBlank(c *mpi.Comm, want []int64) []int64 {
	if c.Rank() == c.Size()-1 {
		return make([]int64, len(want))
	}
	return slices.Clone(want)
}
