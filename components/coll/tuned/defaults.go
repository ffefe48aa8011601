package tuned

import (
	"math"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// cachedSegment is small enough that a segment and the two operands beside it
	// stay in a core's cache, and large enough to hide the cost of a message.
	cachedSegment = 256 * kib
)

// span is the half-open range [from, to).
type span struct{ from, to int }

func below(to int) span  { return span{0, to} }
func from(from int) span { return span{from, math.MaxInt} }

func (s span) holds(n int) bool { return s.from <= n && n < s.to }

var (
	all  = from(0)
	pair = below(3)
	// So few ranks often share cores, and then fewer messages in all count for
	// more than fewer rounds.
	few  = span{3, 9}
	many = from(9)
)

// row offers an algorithm for ranges of ranks and of [coll.Args.Bytes].
type row struct {
	ranks, bytes span
	algorithm    *algorithm.Algorithm
	segmentBytes int
}

// defaults gives a call the first row that covers it and whose preconditions
// hold. An operation's last row serves every call.
//
// mpibench tune on a two-core AMD EPYC checked the rows for 2 and 7
// ranks. The rest follow from the algorithms' stated costs.
var defaults = [len(menus)][]row{
	coll.Allgather: {
		{pair, all, algorithm.AllgatherTwoProc, 0},
		{few, below(2 * kib), algorithm.AllgatherGatherBcast, 0},
		{all, below(512 * kib), algorithm.AllgatherRecursiveDoubling, 0},
		{all, below(8 * kib), algorithm.AllgatherBruck, 0},
		{all, all, algorithm.AllgatherRing, 0},
	},
	coll.Allgatherv: {
		{pair, all, algorithm.AllgatherTwoProc, 0},
		{few, below(16 * kib), algorithm.AllgatherGatherBcast, 0},
		{few, below(128 * kib), algorithm.AllgatherSparbit, 0},
		{all, below(128 * kib), algorithm.AllgatherBruck, 0},
		{all, all, algorithm.AllgatherRing, 0},
	},
	coll.Allreduce: {
		{pair, below(4 * mib), algorithm.AllreduceRecursiveDoubling, 0},
		{pair, below(32 * mib), algorithm.AllreduceRing, 0},
		{few, below(128 * kib), algorithm.AllreduceLinear, 0},
		{many, below(16 * kib), algorithm.AllreduceRecursiveDoubling, 0},
		{from(8), below(4 * mib), algorithm.AllreduceRabenseifner, 0},
		{all, all, algorithm.AllreduceSegmentedRing, cachedSegment},
		{all, all, algorithm.AllreduceRing, 0},
		{pair, all, algorithm.AllreduceRecursiveDoubling, 0},
		{all, all, algorithm.AllreduceNonoverlapping, cachedSegment},
	},
	coll.Alltoall: {
		{from(8), below(256), algorithm.AlltoallModifiedBruck, 0},
		{from(17), from(32 * kib), algorithm.AlltoallPairwise, 0},
		{all, all, algorithm.AlltoallLinearSync, 0},
	},
	coll.Alltoallv: {
		{below(65), all, algorithm.AlltoallLinear, 0},
		{all, all, algorithm.AlltoallPairwise, 0},
	},
	coll.Alltoallw: {{all, all, algorithm.AlltoallLinear, 0}},
	coll.Barrier: {
		{pair, all, algorithm.BarrierTwoProc, 0},
		{few, all, algorithm.BarrierLinear, 0},
		{all, all, algorithm.BarrierBruck, 0},
	},
	coll.Bcast: {
		{few, below(64 * kib), algorithm.BcastLinear, 0},
		{few, from(2 * mib), algorithm.BcastPipeline, 2 * cachedSegment},
		{many, below(16 * kib), algorithm.BcastKnomial, 0},
		{many, span{256 * kib, 4 * mib}, algorithm.BcastScatterAllgather, 0},
		{many, from(4 * mib), algorithm.BcastScatterAllgatherRing, 0},
		{all, all, algorithm.BcastBinomial, 0},
	},
	coll.Exscan: {
		{many, all, algorithm.ExscanRecursiveDoubling, 0},
		{all, all, algorithm.ExscanLinear, 0},
	},
	coll.Gather: {
		{from(17), below(4 * kib), algorithm.GatherBinomial, 0},
		{all, all, algorithm.GatherLinear, 0},
	},
	coll.Gatherv: {{all, all, algorithm.GatherLinear, 0}},
	coll.Reduce: {
		{few, below(32 * kib), algorithm.ReduceLinear, 0},
		{few, from(2 * mib), algorithm.ReducePipeline, cachedSegment},
		{many, from(256 * kib), algorithm.ReduceRabenseifner, 0},
		{all, all, algorithm.ReduceBinomial, cachedSegment},
	},
	coll.ReduceScatter: {
		{few, below(8 * kib), algorithm.ReduceScatterNonoverlapping, 0},
		{all, below(512 * kib), algorithm.ReduceScatterRecursiveHalving, 0},
		{all, all, algorithm.ReduceScatterRing, 0},
		{all, all, algorithm.ReduceScatterButterfly, 0},
	},
	coll.ReduceScatterBlock: {
		{few, below(8 * kib), algorithm.ReduceScatterNonoverlapping, 0},
		{all, all, algorithm.ReduceScatterRecursiveHalving, 0},
		{pair, all, algorithm.ReduceScatterRecursiveDoubling, 0},
		{all, all, algorithm.ReduceScatterButterfly, 0},
	},
	coll.Scan: {
		{many, all, algorithm.ScanRecursiveDoubling, 0},
		{all, all, algorithm.ScanLinear, 0},
	},
	coll.Scatter: {
		{from(17), below(4 * kib), algorithm.ScatterBinomial, 0},
		{all, all, algorithm.ScatterLinearNB, 0},
	},
	coll.Scatterv: {{all, all, algorithm.ScatterLinearNB, 0}},
}

// byDefault returns the built-in choice, with the user's tuning laid over it.
func byDefault(op coll.Operation, bytes int, shape algorithm.Shape, given algorithm.Tuning) algorithm.Choice {
	var choice algorithm.Choice
	for _, r := range defaults[op] {
		choice.Algorithm, choice.Tuning = r.algorithm, overlay(algorithm.Tuning{SegmentBytes: r.segmentBytes}, given)
		if r.ranks.holds(shape.Size) && r.bytes.holds(bytes) && r.algorithm.Unmet(shape, choice.Tuning) == "" {
			break
		}
	}
	choice.Name = menus[op].nameOf(choice.Algorithm)
	return choice
}
