package algorithm_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

var simulatedSizes = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17}

// segmentElements is the segment size around whose edges the buffers lie.
const segmentElements = 2

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func randomTuning(random *rand.Rand) algorithm.Tuning {
	const segmentBytes = segmentElements * elementBytes
	return algorithm.Tuning{
		SegmentBytes: pick(random, 0, 7, segmentBytes, segmentBytes, segmentBytes+5),
		TreeFanout:   pick(random, 0, 1, 2, 3, 1<<62),
		ChainFanout:  pick(random, 0, 1, 2, 3, 1<<62),
		Radix:        pick(random, 0, 1, 2, 3, 1<<62),
		MaxRequests:  pick(random, 0, 1, 2, 1<<62),
	}
}

// elementCounts returns the lengths of buffer or block to try.
func elementCounts(e entry, size int) []int {
	switch e.operation {
	case barrier:
		return []int{0}
	case bcast, reduce, allreduce:
		if e.operation.rooted && size > 9 && repetitions == 1 {
			return []int{1, size + segmentElements}
		}
		return []int{0, 1, segmentElements, segmentElements + 1, size, 2*size*segmentElements + 1}
	}
	return []int{0, 1, segmentElements + 1}
}

// trials returns how many calls to make for each size and length: one for
// every root at least.
func trials(e entry, ranks int) int {
	if e.operation.rooted {
		return max(ranks, 4) * repetitions
	}
	return max(1, 24/max(ranks, 3)) * repetitions
}

func TestResultsMatchTheOracle(t *testing.T) {
	for _, e := range catalog {
		t.Run(e.String(), func(t *testing.T) {
			t.Parallel()
			random, ran := rand.New(rand.NewPCG(1, 2)), 0
			for _, size := range simulatedSizes {
				for _, count := range elementCounts(e, size) {
					for trial := range trials(e, size) {
						j, tuning := randomCall(random, e, size, trial, count*elementBytes)
						if e.Unmet(j.ranks[0].shape, tuning) != "" {
							continue
						}
						ran++
						if err := simulate(j, e.Algorithm, tuning); err != nil {
							t.Fatalf("%+v, %+v: %v", j.ranks[0].shape, tuning, err)
						}
					}
				}
			}
			if ran == 0 {
				t.Error("no call met the preconditions")
			}
		})
	}
}

// randomCall draws all that the arguments leave open, and tries a few times to
// meet the algorithm's preconditions.
func randomCall(random *rand.Rand, e entry, size, trial, bytes int) (j *scenario, tuning algorithm.Tuning) {
	remoteSize := 0
	if e.is(inter) {
		remoteSize = pick(random, 1, 2, 3, 5)
	}
	for range 8 {
		op, commutative := compose, random.IntN(2) == 0
		if commutative {
			op = add
		}
		j, tuning = newScenario(random, size, remoteSize, trial%(size+remoteSize), bytes, op, commutative), randomTuning(random)
		if e.Unmet(j.ranks[0].shape, tuning) == "" {
			break
		}
	}
	j.irregular = e.is(servesV) && random.IntN(2) == 0
	inPlaceOdds := random.IntN(3) // no rank, some ranks, all ranks
	j.inPlace = func() bool { return random.IntN(2) < inPlaceOdds }
	e.operation.setUp(j)
	return j, tuning
}

// Floating-point sums depend on the order of their operands, as scramble does.
func TestAllreduceGivesEveryRankTheSameBitsEveryTime(t *testing.T) {
	tuning := algorithm.Tuning{SegmentBytes: elementBytes}
	for _, e := range catalog {
		if e.operation != allreduce || e.is(inter) {
			continue
		}
		for _, size := range simulatedSizes {
			var first []byte
			for run := range uint64(3) {
				j := newScenario(rand.New(rand.NewPCG(1, 2)), size, 0, 0, (size+3)*elementBytes, scramble, true)
				order := rand.New(rand.NewPCG(run, 3))
				j.inPlace = func() bool { return order.IntN(2) == 0 }
				e.operation.setUp(j)
				j.random = order
				if err := execute(j, e.Algorithm, tuning); err != nil {
					t.Fatalf("%v on %d ranks: %v", e, size, err)
				}
				if run == 0 {
					first = j.ranks[0].output[0]
				}
				for r, rank := range j.ranks {
					if !bytes.Equal(rank.output[0], first) {
						t.Fatalf("%v on %d ranks: rank %d in run %d differs from rank 0 in run 0", e, size, r, run)
					}
				}
			}
		}
	}
}

func TestNeighborBlocksLand(t *testing.T) {
	const none = -1
	// from[r][i] is the rank and block that lands in block i of rank r.
	type origin struct{ rank, block int }
	for name, tc := range map[string]struct {
		grid         bool
		destinations [][]int
		from         [][]origin
	}{
		"periodic 2×1 grid": {true, [][]int{{1, 1, 0, 0}, {0, 0, 1, 1}},
			[][]origin{{{1, 1}, {1, 0}, {0, 3}, {0, 2}}, {{0, 1}, {0, 0}, {1, 3}, {1, 2}}}},
		"open line": {true, [][]int{{none, 1}, {0, 2}, {1, none}},
			[][]origin{{{none, 0}, {1, 0}}, {{0, 1}, {2, 0}}, {{1, 1}, {none, 0}}}},
		"graph with repeated edges, a loop and a loner": {false, [][]int{{1, 0, 1}, {0}, {}},
			[][]origin{{{1, 0}, {0, 1}}, {{0, 0}, {0, 2}}, {}}},
	} {
		for _, a := range []*algorithm.Algorithm{algorithm.NeighborAllgather, algorithm.NeighborAlltoall} {
			t.Run(fmt.Sprint(a, " on a ", name), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, 2))
				for trial := range 20 {
					j := newScenario(random, len(tc.from), 0, 0, 3*elementBytes, nil, false)
					j.irregular = trial%2 == 1
					for r := range j.ranks {
						j.giveNeighborInput(r, tc.destinations[r], a == algorithm.NeighborAllgather)
						j.ranks[r].shape.Grid = tc.grid
					}
					for r, origins := range tc.from {
						for _, o := range origins {
							var want []byte
							if o.rank != none {
								sent := j.ranks[o.rank].input
								want = sent[min(o.block, len(sent)-1)]
							}
							j.expectFromNeighbor(r, o.rank, want)
						}
					}
					if err := simulate(j, a, algorithm.Tuning{}); err != nil {
						t.Fatal(err)
					}
				}
			})
		}
	}
}

func (j *scenario) giveNeighborInput(r int, destinations []int, oneForAll bool) {
	me := &j.ranks[r]
	me.shape.Destinations, me.shape.ReceiveBytes = destinations, j.bytes
	if oneForAll {
		me.shape.Bytes = j.blockBytes()
		me.input = [][]byte{j.noise(me.shape.Bytes)}
		return
	}
	for range destinations {
		me.input = append(me.input, j.noise(j.blockBytes()))
	}
	_, me.shape.InputBlocks = j.side(me.input)
}

// expectFromNeighbor adds a source. An absent one's block must stay as it is.
func (j *scenario) expectFromNeighbor(r, source int, want []byte) {
	if source < 0 {
		want = j.noise(j.bytes)
	}
	block := j.noise(len(want))
	if source < 0 {
		copy(block, want)
	}
	me := &j.ranks[r]
	me.shape.Sources = append(me.shape.Sources, source)
	me.output, me.want = append(me.output, block), append(me.want, want)
	_, me.shape.OutputBlocks = j.side(me.output)
}

func TestSimulatorNoticesFaults(t *testing.T) {
	for name, tc := range map[string]struct {
		*algorithm.Algorithm
		*operation
		spoil func(*scenario)
	}{
		"operands out of rank order": {algorithm.AllreduceRing, allreduce, func(*scenario) {}},
		"ranks disagree on the root": {algorithm.BcastLinear, bcast, func(j *scenario) { j.ranks[2].shape.Root = 1 }},
		"ranks disagree on the size": {algorithm.BcastLinear, bcast, func(j *scenario) { j.ranks[2].shape.Bytes = 0 }},
	} {
		j := newScenario(rand.New(rand.NewPCG(1, 2)), 3, 0, 0, 3*elementBytes, compose, true)
		tc.setUp(j)
		tc.spoil(j)
		if simulate(j, tc.Algorithm, algorithm.Tuning{}) == nil {
			t.Errorf("%s: no fault found", name)
		}
	}
}
