package algorithm_test

import (
	"math/bits"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

// terms are the symbols of the package comment. n is Shape.Bytes, so it stands
// for b where that is a block; k is every fan-out and radix.
type terms struct {
	p, q, n, k int
	lg, floor  int // ⌈log₂ p⌉ and ⌊log₂ p⌋
	corners    int // p′
	folds      int // 1 if p is no power of two
	logK       int // ⌈logₖ p⌉
}

func newTerms(p, q, n, k int) terms {
	t := terms{p: p, q: q, n: n, k: k, lg: ceilLog2(p), floor: floorLog2(p)}
	t.corners, t.folds = 1<<t.floor, t.lg-t.floor
	for reach := 1; reach < p; reach *= k {
		t.logK++
	}
	return t
}

func floorLog2(n int) int { return bits.Len(uint(n)) - 1 }
func ceilLog2(n int) int  { return bits.Len(uint(n - 1)) }

// cost is the factors of α, β and γ.
type cost struct{ rounds, moved, reduced int }

// Traits of an entry.
const (
	servesV       = 1 << iota // the v and w forms too
	inter                     // for intercommunicators
	quadratic                 // all ranks together have O(p²) steps
	doubling                  // a rank has O(log p) steps
	atMost                    // the rounds stated are only a bound
	foldingAtMost             // likewise, but exact if p is a power of two
)

// entry is an algorithm and the cost that its comment states.
type entry struct {
	*algorithm.Algorithm
	operation *operation
	traits    int
	cost      func(terms) cost
}

func (e entry) is(trait int) bool { return e.traits&trait != 0 }

func direct(t terms) cost   { return cost{1, (t.p - 1) * t.n, 0} }
func serial(t terms) cost   { return cost{t.p - 1, (t.p - 1) * t.n, 0} }
func doubled(t terms) cost  { return cost{t.lg, (t.p - 1) * t.n, 0} }
func prefixed(t terms) cost { return cost{t.p - 1, t.n, t.n} }

// halved is the bytes that recursive halving moves.
func (t terms) halved() int { return t.n / t.corners * (t.corners - 1) }

func (t terms) chainLength() int { return (t.p - 2 + t.k) / t.k }

func ringed(t terms) cost {
	return cost{2 * (t.p - 1), 2 * t.n / t.p * (t.p - 1), t.n / t.p * (t.p - 1)}
}

func toOtherGroup(t terms) cost { return cost{1, t.q * t.n, 0} }
func bothWays(t terms) cost     { return cost{1, max(t.p, t.q) * t.n, 0} }

var catalog = []entry{
	{algorithm.BarrierLinear, barrier, 0, func(terms) cost { return cost{rounds: 2} }},
	{algorithm.BarrierDoubleRing, barrier, doubling, func(t terms) cost { return cost{rounds: 2 * t.p} }},
	{algorithm.BarrierRecursiveDoubling, barrier, doubling | foldingAtMost,
		func(t terms) cost { return cost{rounds: t.floor + 2*t.folds} }},
	{algorithm.BarrierBruck, barrier, doubling, func(t terms) cost { return cost{rounds: t.lg} }},
	{algorithm.BarrierTwoProc, barrier, 0, func(terms) cost { return cost{rounds: 1} }},
	{algorithm.BarrierTree, barrier, doubling, func(t terms) cost { return cost{rounds: 2 * t.floor} }},

	{algorithm.BcastLinear, bcast, 0, direct},
	{algorithm.BcastChain, bcast, doubling, func(t terms) cost { return cost{t.chainLength(), t.k * t.n, 0} }},
	{algorithm.BcastPipeline, bcast, doubling, func(t terms) cost { return cost{t.p - 1, t.n, 0} }},
	{algorithm.BcastSplitBinaryTree, bcast, doubling | atMost, func(t terms) cost { return cost{t.floor + 1, 3 * t.n / 2, 0} }},
	{algorithm.BcastBinaryTree, bcast, doubling, func(t terms) cost { return cost{t.floor, 2 * t.n, 0} }},
	{algorithm.BcastBinomial, bcast, doubling, func(t terms) cost { return cost{t.floor, t.lg * t.n, 0} }},
	{algorithm.BcastKnomial, bcast, doubling | atMost, func(t terms) cost { return cost{t.logK, t.logK * (t.k - 1) * t.n, 0} }},
	{algorithm.BcastScatterAllgather, bcast, doubling | atMost,
		func(t terms) cost { return cost{2*t.floor + t.folds, 2*t.halved() + t.folds*t.n, 0} }},
	{algorithm.BcastScatterAllgatherRing, bcast, quadratic | atMost,
		func(t terms) cost { return cost{t.lg + t.p - 1, ringed(t).moved, 0} }},

	{algorithm.ReduceLinear, reduce, 0, func(t terms) cost { return cost{1, (t.p - 1) * t.n, (t.p - 1) * t.n} }},
	{algorithm.ReduceChain, reduce, doubling, func(t terms) cost { return cost{t.chainLength(), t.k * t.n, t.k * t.n} }},
	{algorithm.ReducePipeline, reduce, doubling, prefixed},
	{algorithm.ReduceBinary, reduce, doubling, func(t terms) cost { return cost{t.floor, 2 * t.n, 2 * t.n} }},
	{algorithm.ReduceBinomial, reduce, doubling | foldingAtMost, func(t terms) cost { return cost{t.lg, t.lg * t.n, t.lg * t.n} }},
	{algorithm.ReduceInOrderBinary, reduce, doubling | atMost, func(t terms) cost { return cost{t.lg, 2 * t.n, 2 * t.n} }},
	{algorithm.ReduceRabenseifner, reduce, doubling | foldingAtMost,
		func(t terms) cost {
			return cost{2*t.floor + t.folds, 2*t.halved() + t.folds*t.n, t.halved() + t.folds*t.n}
		}},

	{algorithm.AllreduceLinear, allreduce, 0, func(t terms) cost { return cost{2, (t.p - 1) * t.n, (t.p - 1) * t.n} }},
	{algorithm.AllreduceBinomial, allreduce, doubling, func(t terms) cost { return cost{2 * t.floor, t.lg * t.n, t.lg * t.n} }},
	{algorithm.AllreduceNonoverlapping, allreduce, doubling | atMost,
		func(t terms) cost { return cost{2 * t.logK, (t.k + 1) * t.n, t.k * t.n} }},
	{algorithm.AllreduceRecursiveDoubling, allreduce, doubling | foldingAtMost,
		func(t terms) cost { return cost{t.floor + 2*t.folds, t.lg * t.n, t.lg * t.n} }},
	{algorithm.AllreduceRing, allreduce, quadratic, ringed},
	{algorithm.AllreduceSegmentedRing, allreduce, quadratic, ringed},
	{algorithm.AllreduceRabenseifner, allreduce, doubling | foldingAtMost,
		func(t terms) cost {
			return cost{2*t.floor + 2*t.folds, 2*t.halved() + t.folds*t.n, t.halved() + t.folds*t.n}
		}},

	{algorithm.ScanLinear, scan, doubling, prefixed},
	{algorithm.ScanRecursiveDoubling, scan, doubling | foldingAtMost,
		func(t terms) cost { return cost{t.lg, t.lg * t.n, t.lg * t.n} }},
	{algorithm.ExscanLinear, exscan, doubling, prefixed},
	{algorithm.ExscanRecursiveDoubling, exscan, doubling | foldingAtMost,
		func(t terms) cost { return cost{t.lg, t.lg * t.n, 2 * t.lg * t.n} }},

	{algorithm.ReduceScatterNonoverlapping, reduceScatter, servesV | atMost,
		func(t terms) cost { return cost{t.logK + 1, (t.k + 1) * t.p * t.n, t.k * t.p * t.n} }},
	{algorithm.ReduceScatterRecursiveHalving, reduceScatter, servesV | doubling | foldingAtMost, func(t terms) cost {
		bytes := (t.p - 1 + 2*t.folds*t.p) * t.n
		return cost{t.floor + 2*t.folds, bytes, bytes}
	}},
	{algorithm.ReduceScatterRing, reduceScatter, servesV | quadratic,
		func(t terms) cost { return cost{t.p - 1, (t.p - 1) * t.n, (t.p - 1) * t.n} }},
	{algorithm.ReduceScatterButterfly, reduceScatter, servesV | doubling | atMost,
		func(t terms) cost { return cost{t.lg + 1, (1 + 2*t.folds) * t.p * t.n, (1 + 2*t.folds) * t.p * t.n} }},
	{algorithm.ReduceScatterRecursiveDoubling, reduceScatter, servesV | doubling | foldingAtMost,
		func(t terms) cost { return cost{t.floor + 2*t.folds, t.lg * t.p * t.n, t.lg * t.p * t.n} }},

	{algorithm.GatherLinear, gather, servesV, direct},
	{algorithm.GatherBinomial, gather, doubling | foldingAtMost, doubled},
	{algorithm.GatherLinearSync, gather, 0, func(t terms) cost { return cost{2 * (t.p - 1), (t.p - 1) * t.n, 0} }},
	{algorithm.ScatterLinear, scatter, servesV, direct},
	{algorithm.ScatterBinomial, scatter, doubling | foldingAtMost, doubled},
	{algorithm.ScatterLinearNB, scatter, servesV, direct},

	{algorithm.AllgatherDirect, allgather, servesV | quadratic, direct},
	{algorithm.AllgatherGatherBcast, allgather, servesV | atMost,
		func(t terms) cost { return cost{1 + t.logK, (t.k*t.p + 1) * t.n, 0} }},
	{algorithm.AllgatherBruck, allgather, servesV | doubling | foldingAtMost, doubled},
	{algorithm.AllgatherRecursiveDoubling, allgather, doubling, doubled},
	{algorithm.AllgatherRing, allgather, servesV | quadratic, serial},
	{algorithm.AllgatherNeighbor, allgather, servesV | quadratic, func(t terms) cost { return cost{t.p / 2, (t.p - 1) * t.n, 0} }},
	{algorithm.AllgatherTwoProc, allgather, servesV, direct},
	{algorithm.AllgatherSparbit, allgather, servesV | quadratic | foldingAtMost, doubled},

	{algorithm.AlltoallLinear, alltoall, servesV | quadratic, direct},
	{algorithm.AlltoallPairwise, alltoall, servesV | quadratic, serial},
	{algorithm.AlltoallModifiedBruck, alltoall, quadratic | foldingAtMost,
		func(t terms) cost { return cost{t.lg, t.lg * t.p * t.n / 2, 0} }},
	{algorithm.AlltoallLinearSync, alltoall, servesV | quadratic, direct},
	{algorithm.AlltoallTwoProc, alltoall, 0, direct},

	{algorithm.InterBarrier, barrier, inter, func(t terms) cost { return cost{rounds: t.floor + 1 + floorLog2(t.q)} }},
	{algorithm.InterBcast, bcast, inter, func(t terms) cost { return cost{1 + floorLog2(t.q), max(1, ceilLog2(t.q)) * t.n, 0} }},
	{algorithm.InterReduce, reduce, inter, func(t terms) cost {
		bytes := max(1, ceilLog2(t.q)) * t.n
		return cost{1 + floorLog2(t.q), bytes, bytes}
	}},
	{algorithm.InterAllreduce, allreduce, inter,
		func(t terms) cost { return cost{t.floor + 1 + floorLog2(t.q), (t.lg + 1) * t.n, t.lg * t.n} }},
	{algorithm.InterReduceScatter, reduceScatter, inter | servesV | atMost,
		func(t terms) cost { return cost{t.floor + 2, (t.lg + 1) * t.p * t.n, t.lg * t.p * t.n} }},
	{algorithm.InterGather, gather, inter | servesV, toOtherGroup},
	{algorithm.InterScatter, scatter, inter | servesV, toOtherGroup},
	{algorithm.InterAllgather, allgather, inter | servesV | quadratic, bothWays},
	{algorithm.InterAlltoall, alltoall, inter | servesV | quadratic, bothWays},
}
