//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// The constructors of topologies. topology.c has the queries.

func cInts(values []int) C.struct_ints {
	return C.copy_ints(C.int(len(values)), &append(convert[C.int](values), 0)[0])
}

func goBools(flags []int) []bool {
	bools := make([]bool, len(flags))
	for i, flag := range flags {
		bools[i] = flag != 0
	}
	return bools
}

func dimsCreate(ranks, n int, dims integers) error {
	if n < 0 {
		return fail(errDims, "the number of dimensions, %d, is negative", n)
	}
	chosen, err := mpi.DimsCreate(ranks, dims.read(n))
	if err != nil {
		return fail(errDims, "%v", err)
	}
	dims.write(chosen)
	return nil
}

// deriveWith is derive for a communicator with a topology. It returns that, or nil.
func (c *communicator) deriveWith(kind C.int, result *handle, made *mpi.Comm, info *infoRecord) *C.struct_topology {
	child := c.derive(result, made)
	if child == nil {
		return nil
	}
	child.useHints(info)
	sources, dests, _ := made.Neighbors() // it has a topology
	child.sources, child.dests, child.record.topology.kind = len(sources), len(dests), kind
	return &child.record.topology
}

func (c *communicator) cartCreate(n int, dims, periods integers, result *handle) error {
	if n < 0 {
		return fail(errDims, "the number of dimensions, %d, is negative", n)
	}
	grid, err := c.CartCreate(dims.read(n), goBools(periods.read(n)))
	c.deriveGrid(result, grid)
	return err
}

func (c *communicator) cartSub(keep integers, result *handle) error {
	if err := fromC(C.need_topology(c.record, C.MPI_CART)); err != nil {
		return err
	}
	whole, _ := c.Cart()
	grid, err := whole.Sub(goBools(keep.read(len(whole.Dims()))))
	c.deriveGrid(result, grid)
	return err
}

func (c *communicator) deriveGrid(result *handle, grid *mpi.Cart) {
	if *result = commNull; grid == nil {
		return
	}
	var periods []int
	for _, periodic := range grid.Periodic() {
		periods = append(periods, int(cBool(periodic)))
	}
	t := c.deriveWith(C.MPI_CART, result, grid.Comm, nil)
	t.dims, t.periods = cInts(grid.Dims()), cInts(periods)
}

// cut returns the consecutive lists of those lengths.
func cut(all, lengths []int) (lists [][]int) {
	for _, n := range lengths {
		lists, all = append(lists, all[:n]), all[n:]
	}
	return lists
}

func degreeSum(degrees []int) int {
	if slices.ContainsFunc(degrees, func(n int) bool { return n < 0 }) {
		refuse(errArg, "a rank has a negative number of edges")
	}
	return sum(degrees)
}

func (c *communicator) graphCreate(index []int, given integers, result *handle) error {
	degrees := slices.Clone(index)
	for i := 1; i < len(index); i++ {
		degrees[i] -= index[i-1]
	}
	edges := given.read(degreeSum(degrees))
	made, err := c.GraphCreate(cut(edges, degrees))
	if t := c.deriveWith(C.MPI_GRAPH, result, made, nil); t != nil {
		t.index, t.edges = cInts(index), cInts(edges)
	}
	return err
}

func (c *communicator) distGraphCreate(sources, degrees []int, dests, weights integers, info *infoRecord, result *handle) (err error) {
	var made *mpi.Comm
	if edges := degreeSum(degrees); weights.address == unweighted {
		made, err = c.DistGraphCreate(sources, cut(dests.read(edges), degrees), parameters(info, "coll"))
	} else {
		made, err = c.DistGraphCreateWeighted(sources, cut(dests.read(edges), degrees), cut(weights.read(edges), degrees), parameters(info, "coll"))
	}
	c.deriveDistGraph(result, made, info)
	return err
}

func (c *communicator) distGraphCreateAdjacent(sources []int, sourceWeights integers, dests []int, destWeights integers, info *infoRecord, result *handle) (err error) {
	var made *mpi.Comm
	if sourceWeights.address == unweighted || destWeights.address == unweighted {
		made, err = c.DistGraphCreateAdjacent(sources, dests, parameters(info, "coll"))
	} else {
		made, err = c.DistGraphCreateAdjacentWeighted(sources, sourceWeights.read(len(sources)), dests, destWeights.read(len(dests)), parameters(info, "coll"))
	}
	c.deriveDistGraph(result, made, info)
	return err
}

func (c *communicator) deriveDistGraph(result *handle, made *mpi.Comm, info *infoRecord) {
	t := c.deriveWith(C.MPI_DIST_GRAPH, result, made, info)
	if t == nil {
		return
	}
	sources, dests, _ := made.Neighbors() // it has a topology
	sourceWeights, destWeights, _ := made.NeighborWeights()
	for _, ranks := range [][]int{sources, dests} {
		for i, rank := range ranks {
			ranks[i] = cRank(rank)
		}
	}
	t.sources, t.dests, t.weighted = cInts(sources), cInts(dests), sourceWeights != nil
	t.source_weights, t.dest_weights = cInts(sourceWeights), cInts(destWeights)
}
