package algorithm_test

import (
	"reflect"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

type (
	scalars = schedule.Scalars
	tuning  = algorithm.Tuning
)

func TestUnmetNamesTheFailedPrecondition(t *testing.T) {
	const fewElements = "needs at least as many elements as the largest power of two up to the number of ranks"
	for _, tc := range []struct {
		*algorithm.Algorithm
		scalars
		segmentBytes int
		want         string
	}{
		{algorithm.BcastLinear, scalars{Size: 2, RemoteSize: 1}, 0, "needs an intracommunicator"},
		{algorithm.InterBcast, scalars{Size: 2}, 0, "needs an intercommunicator"},
		{algorithm.AllreduceRing, scalars{Size: 3}, 0, "needs a commutative operator"},
		{algorithm.AllreduceRing, scalars{Size: 3, Commutative: true}, 0, ""},
		{algorithm.AlltoallTwoProc, scalars{Size: 1}, 0, "needs exactly two ranks"},
		{algorithm.AllgatherRecursiveDoubling, scalars{Size: 6}, 0, "needs a number of ranks that is a power of two"},
		{algorithm.AllgatherNeighbor, scalars{Size: 7}, 0, "needs an even number of ranks"},
		{algorithm.BcastScatterAllgather, scalars{Size: 5, Bytes: 4}, 0, "needs at least one byte for each rank"},
		{algorithm.BcastScatterAllgather, scalars{Size: 5, Bytes: 5}, 0, ""},
		{algorithm.ReduceRabenseifner, scalars{Size: 7, Bytes: 24, ElementBytes: 8, Commutative: true}, 0, fewElements},
		{algorithm.ReduceRabenseifner, scalars{Size: 7, Bytes: 32, ElementBytes: 8, Commutative: true}, 0, ""},
		{algorithm.AllreduceSegmentedRing, scalars{Size: 3, Bytes: 48, ElementBytes: 8, Commutative: true}, 0,
			"needs a segment size, and a full segment for each rank"},
		{algorithm.AllreduceSegmentedRing, scalars{Size: 3, Bytes: 48, ElementBytes: 8, Commutative: true}, 24,
			"needs a segment size, and a full segment for each rank"},
		{algorithm.AllreduceSegmentedRing, scalars{Size: 3, Bytes: 48, ElementBytes: 8, Commutative: true}, 23, ""},
		{algorithm.BcastSplitBinaryTree, scalars{Size: 3, Bytes: 19}, 10, "needs a full segment in each half of the buffer"},
		{algorithm.BcastSplitBinaryTree, scalars{Size: 3, Bytes: 20}, 10, ""},
	} {
		var got string
		allocations := testing.AllocsPerRun(1, func() {
			got = tc.Unmet(algorithm.Shape{Scalars: tc.scalars}, tuning{SegmentBytes: tc.segmentBytes})
		})
		if got != tc.want || allocations != 0 {
			t.Errorf("%v, %+v: got %q with %v allocations, want %q", tc.Algorithm, tc.scalars, got, allocations, tc.want)
		}
	}
}

func TestAFieldChangesSchedulesIfAndOnlyIfItIsUsed(t *testing.T) {
	for _, e := range catalog {
		j, terms := staticJob(e, 6, 0, 2)
		segmentBytes := terms.n / 24
		for field, changed := range map[algorithm.Field]tuning{
			algorithm.SegmentBytes: {SegmentBytes: 2 * segmentBytes},
			algorithm.TreeFanout:   {SegmentBytes: segmentBytes, TreeFanout: 2},
			algorithm.ChainFanout:  {SegmentBytes: segmentBytes, ChainFanout: 2},
			algorithm.Radix:        {SegmentBytes: segmentBytes, Radix: 3},
			algorithm.MaxRequests:  {SegmentBytes: segmentBytes, MaxRequests: 2},
		} {
			if e.Unmet(j.ranks[0].shape, changed) != "" {
				continue
			}
			differs := false
			for _, rank := range j.ranks {
				differs = differs ||
					!reflect.DeepEqual(e.Build(rank.shape, tuning{SegmentBytes: segmentBytes}), e.Build(rank.shape, changed))
			}
			if differs != e.Uses(field) {
				t.Errorf("%v: %+v changes a schedule: %t; the field is used: %t", e, changed, differs, e.Uses(field))
			}
		}
	}
}

// census counts a schedule's steps by kind.
type census struct {
	sends, receives, copies, reductions int
	sendsAtOnce, receivesAtOnce         int // those that wait for nothing
	scratchBytes                        int
}

func takeCensus(s *schedule.Schedule) census {
	var all, atOnce [schedule.Reduce + 1]int
	for id := range schedule.StepID(s.Len()) {
		step := s.Step(id)
		all[step.Kind]++
		if step.Prerequisites == 0 {
			atOnce[step.Kind]++
		}
	}
	return census{
		all[schedule.Send], all[schedule.Receive], all[schedule.Copy], all[schedule.Reduce],
		atOnce[schedule.Send], atOnce[schedule.Receive], s.ScratchBytes(),
	}
}

func TestSchedulesHaveTheStepsTheyNeedAndNoMore(t *testing.T) {
	const mebibyte, most = 1 << 20, 4096
	for name, tc := range map[string]struct {
		*algorithm.Algorithm
		rank, size, bytes int
		tuning            tuning
		want              census
	}{
		"two ranks reduce without a copy":  {algorithm.AllreduceRecursiveDoubling, 1, 2, mebibyte, tuning{}, census{1, 1, 0, 1, 1, 1, 0}},
		"two ranks halve without a copy":   {algorithm.AllreduceRabenseifner, 1, 2, mebibyte, tuning{}, census{2, 2, 0, 1, 1, 2, 0}},
		"two ranks scatter without a copy": {algorithm.ReduceScatterButterfly, 1, 2, mebibyte, tuning{}, census{1, 1, 0, 1, 1, 1, 0}},
		"a ring needs no scratch":          {algorithm.AllreduceRing, 1, 4, mebibyte, tuning{}, census{6, 6, 0, 3, 1, 4, 0}},
		"a root gathers into place":        {algorithm.GatherBinomial, 0, 8, mebibyte, tuning{}, census{0, 3, 1, 0, 0, 3, 0}},
		"an empty message is sent":         {algorithm.BcastBinomial, 0, 4, 0, tuning{SegmentBytes: 8}, census{2, 0, 0, 0, 2, 0, 0}},
		"a short segment ends a buffer":    {algorithm.BcastPipeline, 1, 3, 1001, tuning{SegmentBytes: 100}, census{11, 11, 0, 0, 0, 4, 0}},
		"tiny segments grow":               {algorithm.BcastPipeline, 0, 2, 1<<31 + 8, tuning{SegmentBytes: 1}, census{most, 0, 0, 0, 4, 0, 0}},
		"three chains":                     {algorithm.BcastChain, 0, 9, 8, tuning{ChainFanout: 3}, census{3, 0, 0, 0, 3, 0, 0}},
		"radix three":                      {algorithm.BcastKnomial, 0, 27, 8, tuning{Radix: 3}, census{6, 0, 0, 0, 6, 0, 0}},
		"a leaf's window":                  {algorithm.ReduceBinary, 2, 3, 80, tuning{SegmentBytes: 15, MaxRequests: 3}, census{10, 0, 0, 0, 3, 0, 0}},
		"a scatter's window":               {algorithm.ScatterLinearNB, 0, 9, 8, tuning{MaxRequests: 3}, census{8, 0, 1, 0, 3, 0, 0}},
		"an alltoall's window":             {algorithm.AlltoallLinearSync, 0, 9, 8, tuning{MaxRequests: 3}, census{8, 8, 1, 0, 3, 3, 0}},
		"a pipeline reuses its scratch": {algorithm.ReducePipeline, 1, 3, 100 * mebibyte, tuning{SegmentBytes: mebibyte},
			census{100, 100, 0, 100, 0, 2, 2 * mebibyte}},
		"a wide root reuses its scratch": {algorithm.ReduceLinear, 0, 100, mebibyte, tuning{}, census{0, 99, 0, 99, 0, 3, 2 * mebibyte}},
	} {
		shape := algorithm.Shape{Scalars: scalars{Rank: tc.rank, Size: tc.size, Bytes: tc.bytes, ElementBytes: 8, Commutative: true}}
		if got := takeCensus(tc.Build(shape, tc.tuning)); got != tc.want {
			t.Errorf("%s: %v has %+v, want %+v", name, tc.Algorithm, got, tc.want)
		}
	}
}

func TestScratchStaysWithinWhatCommentsSay(t *testing.T) {
	// Multiples of the whole vector, for a power of two and with folding.
	for a, limits := range map[*algorithm.Algorithm][2]int{
		algorithm.ReduceRabenseifner:             {2, 3},
		algorithm.AllreduceRabenseifner:          {1, 2},
		algorithm.AllreduceRecursiveDoubling:     {2, 2},
		algorithm.ScanRecursiveDoubling:          {2, 2},
		algorithm.ExscanRecursiveDoubling:        {3, 3},
		algorithm.ExscanLinear:                   {2, 2},
		algorithm.ReduceScatterRecursiveHalving:  {1, 3},
		algorithm.ReduceScatterButterfly:         {1, 3},
		algorithm.ReduceScatterRecursiveDoubling: {3, 3},
		algorithm.AlltoallModifiedBruck:          {3, 3},
	} {
		e := entryOf(a)
		for _, size := range simulatedSizes {
			j, terms := staticJob(e, size, size/2, 2)
			limit := limits[terms.folds] * terms.n
			if e.operation == reduceScatter || e.operation == alltoall {
				limit *= size
			}
			for _, rank := range j.ranks {
				for _, rank.shape.InPlace = range []bool{false, true} {
					if got := a.Build(rank.shape, tuning{}).ScratchBytes(); got > limit {
						t.Errorf("%v, %+v: scratch is %d bytes, above %d", a, rank.shape.Scalars, got, limit)
					}
				}
			}
		}
	}
}

func entryOf(a *algorithm.Algorithm) entry {
	for _, e := range catalog {
		if e.Algorithm == a {
			return e
		}
	}
	panic(a.String() + " is not in the catalog")
}

func TestOwnBlockOfTwoSizesGoesAsAMessage(t *testing.T) {
	shape := algorithm.Shape{Scalars: scalars{Size: 1}, InputBlocks: []int{8}, OutputBlocks: []int{4}}
	want := census{sends: 1, receives: 1, sendsAtOnce: 1, receivesAtOnce: 1}
	if got := takeCensus(algorithm.AlltoallLinear.Build(shape, tuning{})); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func BenchmarkBuild(b *testing.B) {
	for name, tc := range map[string]struct {
		*algorithm.Algorithm
		size   int
		tuning tuning
	}{
		"doubling/8":    {algorithm.AllreduceRecursiveDoubling, 8, tuning{}},
		"doubling/4096": {algorithm.AllreduceRecursiveDoubling, 4096, tuning{}},
		"ring/8":        {algorithm.AllreduceRing, 8, tuning{}},
		"most segments": {algorithm.ReduceBinary, 8, tuning{SegmentBytes: 8}},
	} {
		shape := algorithm.Shape{Scalars: scalars{Rank: 1, Size: tc.size, Bytes: 1 << 20, ElementBytes: 8, Commutative: true}}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				tc.Build(shape, tc.tuning)
			}
		})
	}
}
