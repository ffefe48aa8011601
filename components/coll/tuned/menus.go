package tuned

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

// menu lists an operation's algorithms, numbered from 1 as in Open MPI.
type menu []menuItem

type menuItem struct {
	name      string
	algorithm *algorithm.Algorithm
}

// menus has an entry for each operation that tuned serves.
var menus = [...]menu{
	coll.Allgather: {
		{"linear", algorithm.AllgatherGatherBcast},
		{"bruck", algorithm.AllgatherBruck},
		{"recursive_doubling", algorithm.AllgatherRecursiveDoubling},
		{"ring", algorithm.AllgatherRing},
		{"neighbor", algorithm.AllgatherNeighbor},
		{"two_proc", algorithm.AllgatherTwoProc},
		{"sparbit", algorithm.AllgatherSparbit},
	},
	coll.Allgatherv: {
		{"default", algorithm.AllgatherGatherBcast},
		{"bruck", algorithm.AllgatherBruck},
		{"ring", algorithm.AllgatherRing},
		{"neighbor", algorithm.AllgatherNeighbor},
		{"two_proc", algorithm.AllgatherTwoProc},
		{"sparbit", algorithm.AllgatherSparbit},
	},
	coll.Allreduce: {
		{"basic_linear", algorithm.AllreduceLinear},
		{"nonoverlapping", algorithm.AllreduceNonoverlapping},
		{"recursive_doubling", algorithm.AllreduceRecursiveDoubling},
		{"ring", algorithm.AllreduceRing},
		{"segmented_ring", algorithm.AllreduceSegmentedRing},
		{"rabenseifner", algorithm.AllreduceRabenseifner},
	},
	coll.Alltoall: {
		{"linear", algorithm.AlltoallLinear},
		{"pairwise", algorithm.AlltoallPairwise},
		{"modified_bruck", algorithm.AlltoallModifiedBruck},
		{"linear_sync", algorithm.AlltoallLinearSync},
		{"two_proc", algorithm.AlltoallTwoProc},
	},
	coll.Alltoallv: {
		{"basic_linear", algorithm.AlltoallLinear},
		{"pairwise", algorithm.AlltoallPairwise},
	},
	coll.Alltoallw: {{"basic_linear", algorithm.AlltoallLinear}},
	coll.Barrier: {
		{"linear", algorithm.BarrierLinear},
		{"double_ring", algorithm.BarrierDoubleRing},
		{"recursive_doubling", algorithm.BarrierRecursiveDoubling},
		{"bruck", algorithm.BarrierBruck},
		{"two_proc", algorithm.BarrierTwoProc},
		{"tree", algorithm.BarrierTree},
	},
	coll.Bcast: {
		{"basic_linear", algorithm.BcastLinear},
		{"chain", algorithm.BcastChain},
		{"pipeline", algorithm.BcastPipeline},
		{"split_binary_tree", algorithm.BcastSplitBinaryTree},
		{"binary_tree", algorithm.BcastBinaryTree},
		{"binomial", algorithm.BcastBinomial},
		{"knomial", algorithm.BcastKnomial},
		{"scatter_allgather", algorithm.BcastScatterAllgather},
		{"scatter_allgather_ring", algorithm.BcastScatterAllgatherRing},
	},
	coll.Exscan: {
		{"linear", algorithm.ExscanLinear},
		{"recursive_doubling", algorithm.ExscanRecursiveDoubling},
	},
	coll.Gather: {
		{"basic_linear", algorithm.GatherLinear},
		{"binomial", algorithm.GatherBinomial},
		{"linear_sync", algorithm.GatherLinearSync},
	},
	coll.Gatherv: {{"basic_linear", algorithm.GatherLinear}},
	coll.Reduce: {
		{"linear", algorithm.ReduceLinear},
		{"chain", algorithm.ReduceChain},
		{"pipeline", algorithm.ReducePipeline},
		{"binary", algorithm.ReduceBinary},
		{"binomial", algorithm.ReduceBinomial},
		{"in-order_binary", algorithm.ReduceInOrderBinary},
		{"rabenseifner", algorithm.ReduceRabenseifner},
	},
	coll.ReduceScatter: {
		{"non-overlapping", algorithm.ReduceScatterNonoverlapping},
		{"recursive_halving", algorithm.ReduceScatterRecursiveHalving},
		{"ring", algorithm.ReduceScatterRing},
		{"butterfly", algorithm.ReduceScatterButterfly},
	},
	coll.ReduceScatterBlock: {
		{"basic_linear", algorithm.ReduceScatterNonoverlapping},
		{"recursive_doubling", algorithm.ReduceScatterRecursiveDoubling},
		{"recursive_halving", algorithm.ReduceScatterRecursiveHalving},
		{"butterfly", algorithm.ReduceScatterButterfly},
	},
	coll.Scan: {
		{"linear", algorithm.ScanLinear},
		{"recursive_doubling", algorithm.ScanRecursiveDoubling},
	},
	coll.Scatter: {
		{"basic_linear", algorithm.ScatterLinear},
		{"binomial", algorithm.ScatterBinomial},
		{"linear_nb", algorithm.ScatterLinearNB},
	},
	coll.Scatterv: {{"linear_nb", algorithm.ScatterLinearNB}},
}

// algorithmNames returns the names among which a user may choose for op: none
// if tuned has fewer than two.
func algorithmNames(op coll.Operation) []string {
	if int(op) >= len(menus) || len(menus[op]) < 2 {
		return nil
	}
	names := make([]string, len(menus[op]))
	for i, item := range menus[op] {
		names[i] = item.name
	}
	return names
}

func (m menu) numbered(number int) algorithm.Choice {
	return algorithm.Choice{Name: m[number-1].name, Algorithm: m[number-1].algorithm}
}

func (m menu) nameOf(a *algorithm.Algorithm) string {
	return m[slices.IndexFunc(m, func(item menuItem) bool { return item.algorithm == a })].name
}

// users lists the algorithms that the field shapes.
func (m menu) users(field algorithm.Field) []string {
	var names []string
	for _, item := range m {
		if item.algorithm.Uses(field) {
			names = append(names, item.name)
		}
	}
	return names
}
