package libnbc

import (
	"math"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	all = math.MaxInt
)

func named(name string, a *algorithm.Algorithm) algorithm.Choice {
	return algorithm.Choice{Name: name, Algorithm: a}
}

func segmented(name string, a *algorithm.Algorithm, segmentBytes int) algorithm.Choice {
	return algorithm.Choice{Name: name, Algorithm: a, Tuning: algorithm.Tuning{SegmentBytes: segmentBytes}}
}

var (
	allgatherLinear   = named("linear", algorithm.AllgatherDirect)
	allgatherDoubling = named("recursive_doubling", algorithm.AllgatherRecursiveDoubling)

	allreduceRing         = named("ring", algorithm.AllreduceRing)
	allreduceBinomial     = named("binomial", algorithm.AllreduceBinomial)
	allreduceRabenseifner = named("rabenseifner", algorithm.AllreduceRabenseifner)
	allreduceDoubling     = named("recursive_doubling", algorithm.AllreduceRecursiveDoubling)

	bcastLinear   = named("linear", algorithm.BcastLinear)
	bcastBinomial = named("binomial", algorithm.BcastBinomial)
	bcastChain    = segmented("chain", algorithm.BcastPipeline, 32*kib)
	bcastKnomial  = named("knomial", algorithm.BcastKnomial)

	exscanLinear   = named("linear", algorithm.ExscanLinear)
	exscanDoubling = named("recursive_doubling", algorithm.ExscanRecursiveDoubling)

	reduceChain        = segmented("chain", algorithm.ReducePipeline, 256*kib)
	reduceBinomial     = segmented("binomial", algorithm.ReduceBinomial, 256*kib)
	reduceRabenseifner = named("rabenseifner", algorithm.ReduceRabenseifner)

	scanLinear   = named("linear", algorithm.ScanLinear)
	scanDoubling = named("recursive_doubling", algorithm.ScanRecursiveDoubling)
)

// menus lists the algorithms that can be forced, numbered from 1.
var menus = map[coll.Operation][]algorithm.Choice{
	coll.Allgather: {allgatherLinear, allgatherDoubling},
	coll.Allreduce: {allreduceRing, allreduceBinomial, allreduceRabenseifner, allreduceDoubling},
	coll.Bcast:     {bcastLinear, bcastBinomial, bcastChain, bcastKnomial},
	coll.Exscan:    {exscanLinear, exscanDoubling},
	coll.Reduce:    {reduceChain, reduceBinomial, reduceRabenseifner},
	coll.Scan:      {scanLinear, scanDoubling},
}

// row offers a choice for ranks in [0, ranksBelow) and [coll.Args.Bytes] in
// [0, bytesBelow).
type row struct {
	ranksBelow, bytesBelow int
	choice                 algorithm.Choice
}

// defaults gives a call the first row that covers it and whose preconditions
// hold. An operation's last row serves every call.
//
// The thresholds follow from the algorithms' stated costs, not from measurement.
// Up to 8 ranks, which often share cores, fewer messages in all count for more
// than fewer rounds. Bcast's rows are the documented ones of Open MPI.
var defaults = map[coll.Operation][]row{
	coll.Allgather: {
		{4, all, allgatherLinear},
		{all, 512 * kib, allgatherDoubling},
		{9, all, allgatherLinear},
		{all, 8 * kib, allgatherBruck},
		{all, all, allgatherLinear},
	},
	coll.Allgatherv: {
		{9, all, allgatherLinear},
		{all, 64 * kib, allgatherBruck},
		{all, all, named("ring", algorithm.AllgatherRing)},
	},
	coll.Allreduce: {
		{3, 4 * mib, allreduceDoubling},
		{3, all, allreduceRing},
		{3, all, allreduceDoubling},
		{9, 128 * kib, named("linear", algorithm.AllreduceLinear)},
		{all, 16 * kib, allreduceDoubling},
		{8, all, allreduceRing},
		{all, 4 * mib, allreduceRabenseifner},
		{all, all, allreduceRing},
		{all, all, allreduceBinomial},
	},
	coll.Alltoall: {
		{8, all, alltoallLinear},
		{all, 256, named("modified_bruck", algorithm.AlltoallModifiedBruck)},
		{all, all, alltoallLinear},
	},
	coll.Alltoallv: {{all, all, alltoallLinear}},
	coll.Alltoallw: {{all, all, alltoallLinear}},
	coll.Barrier: {
		{3, all, barrierBruck},
		{9, all, named("linear", algorithm.BarrierLinear)},
		{all, all, barrierBruck},
	},
	coll.Bcast: {
		{5, all, bcastLinear},
		{all, 64 * kib, bcastBinomial},
		{all, all, bcastChain},
	},
	coll.Exscan: {{9, all, exscanLinear}, {all, all, exscanDoubling}},
	coll.Gather: {
		{17, all, gatherLinear},
		{all, 4 * kib, named("binomial", algorithm.GatherBinomial)},
		{all, all, gatherLinear},
	},
	coll.Gatherv: {{all, all, gatherLinear}},
	coll.Reduce: {
		{all, 256 * kib, reduceBinomial},
		{9, 2 * mib, reduceBinomial},
		{9, all, reduceChain},
		{all, all, reduceRabenseifner},
		{all, all, reduceBinomial},
	},
	coll.ReduceScatter:      reduceScatterRows,
	coll.ReduceScatterBlock: reduceScatterRows,
	coll.Scan:               {{9, all, scanLinear}, {all, all, scanDoubling}},
	coll.Scatter: {
		{17, all, scatterLinear},
		{all, 4 * kib, named("binomial", algorithm.ScatterBinomial)},
		{all, all, scatterLinear},
	},
	coll.Scatterv:           {{all, all, scatterLinear}},
	coll.NeighborAllgather:  {{all, all, neighborAllgather}},
	coll.NeighborAllgatherv: {{all, all, neighborAllgather}},
	coll.NeighborAlltoall:   {{all, all, neighborAlltoall}},
	coll.NeighborAlltoallv:  {{all, all, neighborAlltoall}},
	coll.NeighborAlltoallw:  {{all, all, neighborAlltoall}},
}

var (
	allgatherBruck    = named("bruck", algorithm.AllgatherBruck)
	alltoallLinear    = named("linear", algorithm.AlltoallLinear)
	barrierBruck      = named("bruck", algorithm.BarrierBruck)
	gatherLinear      = named("linear", algorithm.GatherLinear)
	scatterLinear     = named("linear", algorithm.ScatterLinearNB)
	neighborAllgather = named("linear", algorithm.NeighborAllgather)
	neighborAlltoall  = named("linear", algorithm.NeighborAlltoall)

	reduceScatterRows = []row{
		{all, 512 * kib, named("recursive_halving", algorithm.ReduceScatterRecursiveHalving)},
		{all, all, named("ring", algorithm.ReduceScatterRing)},
		{all, all, named("butterfly", algorithm.ReduceScatterButterfly)},
	}
)

// onInter is each operation's one algorithm for an intercommunicator.
var onInter = map[coll.Operation]*algorithm.Algorithm{
	coll.Allgather:          algorithm.InterAllgather,
	coll.Allgatherv:         algorithm.InterAllgather,
	coll.Allreduce:          algorithm.InterAllreduce,
	coll.Alltoall:           algorithm.InterAlltoall,
	coll.Alltoallv:          algorithm.InterAlltoall,
	coll.Alltoallw:          algorithm.InterAlltoall,
	coll.Barrier:            algorithm.InterBarrier,
	coll.Bcast:              algorithm.InterBcast,
	coll.Gather:             algorithm.InterGather,
	coll.Gatherv:            algorithm.InterGather,
	coll.Reduce:             algorithm.InterReduce,
	coll.ReduceScatter:      algorithm.InterReduceScatter,
	coll.ReduceScatterBlock: algorithm.InterReduceScatter,
	coll.Scatter:            algorithm.InterScatter,
	coll.Scatterv:           algorithm.InterScatter,
}
