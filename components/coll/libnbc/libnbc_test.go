package libnbc_test

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		defaultRanks, forcedRanks = []int{5}, []int{2, 3}
	}
	goleak.VerifyTestMain(m)
}

// alone returns the options of a job that libnbc serves alone, logging to log.
func alone(log *strings.Builder, settings mpi.Info) []mpi.Option {
	options := []mpi.Option{
		mpi.WithParam("coll", "libnbc"), mpi.WithParam("coll_base_verbose", "10"),
		mpi.WithLogger(slog.New(slog.NewTextHandler(log, nil))),
	}
	for name, value := range settings {
		options = append(options, mpi.WithParam("coll_libnbc_"+name, value))
	}
	return options
}

// logOf runs a job and returns its log.
func logOf(t *testing.T, ranks int, settings mpi.Info, body func(*mpi.Comm) error) string {
	t.Helper()
	var log strings.Builder
	if err := mpi.Run(ranks, body, alone(&log, settings)...); err != nil {
		t.Fatal(err)
	}
	return log.String()
}

func expectTimes(t *testing.T, log, text string, want int) {
	t.Helper()
	if got := strings.Count(log, text); got != want {
		t.Errorf("%q appears %d times, want %d:\n%.3000s", text, got, want, log)
	}
}

func iallreduce(count int) func(*mpi.Comm) error {
	return func(c *mpi.Comm) error {
		return mpi.WaitAll(c.Iallreduce(mpi.InPlace, mpi.Slice(make([]int64, count)), mpi.Sum))
	}
}

func TestDefaultsConform(t *testing.T) {
	colltest.Suite{Ranks: defaultRanks, KeepsInput: true}.Check(t, "libnbc", mpi.WithParam("coll", "libnbc"))
}

func TestForcedAlgorithmsRunAndConform(t *testing.T) {
	for op, names := range map[coll.Operation][]string{
		coll.Allgather: {"linear", "recursive_doubling"},
		coll.Allreduce: {"ring", "binomial", "rabenseifner", "recursive_doubling"},
		coll.Bcast:     {"linear", "binomial", "chain", "knomial"},
		coll.Exscan:    {"linear", "recursive_doubling"},
		coll.Reduce:    {"chain", "binomial", "rabenseifner"},
		coll.Scan:      {"linear", "recursive_doubling"},
	} {
		for i, name := range names {
			for value, ranks := range map[string][]int{name: forcedRanks, strconv.Itoa(i + 1): {2}} {
				if testing.Short() && value != name {
					continue
				}
				t.Run(op.String()+"/"+value, func(t *testing.T) {
					var log strings.Builder
					oneNode := mpi.WithNodes(make([]int, slices.Max(ranks))...) // an algorithm sees no nodes
					colltest.Suite{Operations: []coll.Operation{op}, Ranks: ranks, SegmentBytes: []int{256}, KeepsInput: true}.
						Check(t, "libnbc", append(alone(&log, mpi.Info{"i" + op.String() + "_algorithm": value}), oneNode)...)
					if !strings.Contains(log.String(), "algorithm="+name+" origin=forced") {
						t.Errorf("%s never ran:\n%.3000s", name, log.String())
					}
				})
			}
		}
	}
}

func TestSlotCounts(t *testing.T) {
	check := func(c *mpi.Comm, operations int) error {
		for _, form := range []coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent} {
			filled := 0
			for op := range coll.Operations() {
				if c.Provider(op.Slot(form)) == "libnbc" {
					filled++
				}
			}
			if filled != operations {
				return fmt.Errorf("%d slots of form %d, want %d", filled, form, operations)
			}
		}
		return nil
	}
	logOf(t, 2, nil, func(world *mpi.Comm) error {
		half, err := world.Split(world.Rank(), 0)
		if err != nil {
			return err
		}
		inter, err := half.IntercommCreate(0, world, 1-world.Rank(), 0)
		if err != nil {
			return err
		}
		return errors.Join(check(world, 22), check(inter, 15))
	})
}

func TestBcastDecisionWithMixedTypes(t *testing.T) {
	for _, tc := range []struct {
		ranks, count int
		skip, want   string
	}{
		{4, 300_000, "true", "linear"},
		{4, 300_000, "false", "linear"},
		{5, 300_000, "true", "binomial"},
		{5, 300_000, "false", "chain"},
		{5, 16_383, "false", "binomial"},
		{5, 16_384, "false", "chain"},
	} {
		log := logOf(t, tc.ranks, mpi.Info{"ibcast_skip_dt_decision": tc.skip}, func(c *mpi.Comm) error {
			dense, want := make([]int32, tc.count), slices.Repeat([]int32{-1}, 2*tc.count)
			strided := slices.Clone(want)
			for i := range dense {
				dense[i], want[2*i] = int32(i), int32(i)
			}
			if c.Rank() == 2 {
				return mpi.WaitAll(c.Ibcast(mpi.Slice(dense), 2))
			}
			err := mpi.WaitAll(c.Ibcast(mpi.View(strided, 1, datatype.Vector(tc.count, 1, 2, datatype.For[int32]())), 2))
			if err == nil && !slices.Equal(strided, want) {
				return errors.New("wrong data")
			}
			return err
		})
		expectTimes(t, log, "algorithm="+tc.want+" origin=default", tc.ranks)
	}
}

func TestEmptinessIsJudgedInBytes(t *testing.T) {
	for _, name := range []string{"linear", "binomial", "chain", "knomial"} {
		logOf(t, 3, mpi.Info{"ibcast_algorithm": name}, func(c *mpi.Comm) error {
			nothing, value := mpi.Slice([]int32{}), int32(-1)
			if c.Rank() == 0 {
				nothing, value = mpi.View([]int32{}, 5, datatype.Contiguous(0, datatype.For[int32]())), 7
			}
			err := errors.Join(mpi.WaitAll(c.Ibcast(nothing, 0)), c.Bcast(mpi.Ptr(&value), 0))
			if err == nil && value != 7 {
				return fmt.Errorf("%s: got %d", name, value)
			}
			return err
		})
	}
}

func TestPersistentRequestHonorsInfoAndChoosesOnce(t *testing.T) {
	log := logOf(t, 3, nil, func(c *mpi.Comm) error {
		var mine, sum int
		r, err := c.AllreduceInit(mpi.Ptr(&mine), mpi.Ptr(&sum), mpi.Sum, mpi.Info{"coll_libnbc_iallreduce_algorithm": "ring"})
		if err != nil {
			return err
		}
		for k := range 100 {
			mine = 10*k + c.Rank()
			if err := errors.Join(r.Start(), mpi.WaitAll(r)); err != nil {
				return err
			}
			if sum != 30*k+3 {
				return fmt.Errorf("round %d gives %d", k, sum)
			}
		}
		return errors.Join(r.Free(), iallreduce(1)(c), iallreduce(1)(c))
	})
	expectTimes(t, log, "algorithm=ring origin=forced", 3)
	expectTimes(t, log, "algorithm=linear origin=default", 3)
}

func TestLargeAllreduceIsBandwidthOptimal(t *testing.T) {
	for _, tc := range []struct {
		ranks, count int
		want         string
	}{{2, 1 << 20, "ring"}, {5, 1 << 15, "ring"}, {8, 1 << 15, "rabenseifner"}} {
		expectTimes(t, logOf(t, tc.ranks, nil, iallreduce(tc.count)), "algorithm="+tc.want+" origin=default", tc.ranks)
	}
}

// The linear algorithm would take a message for every pair of ranks.
func TestManyRanksAllgatherSmallBlocksInFewRounds(t *testing.T) {
	const ranks = 11
	log := logOf(t, ranks, nil, func(c *mpi.Comm) error {
		got := make([]int, ranks)
		err := mpi.WaitAll(c.Iallgather(mpi.Slice([]int{10 * c.Rank()}), mpi.Slice(got)))
		if err == nil && !slices.Equal(got, []int{0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100}) {
			return fmt.Errorf("got %v", got)
		}
		return err
	})
	expectTimes(t, log, "algorithm=bruck origin=default", ranks)
}

func TestFallbackSaysWhy(t *testing.T) {
	log := logOf(t, 3, mpi.Info{"iallgather_algorithm": "recursive_doubling"}, func(c *mpi.Comm) error {
		return mpi.WaitAll(c.Iallgather(mpi.InPlace, mpi.Slice(make([]int32, 3))))
	})
	expectTimes(t, log, `algorithm=linear origin=forced wanted=recursive_doubling reason="needs a number of ranks that is a power of two"`, 3)
}

func TestSettingsWithoutEffectAreReported(t *testing.T) {
	for _, tc := range []struct {
		algorithm, name, value string
		warnings               int
	}{
		{"ignore", "ibcast_knomial_radix", "3", 1},
		{"knomial", "ibcast_knomial_radix", "3", 0},
		{"linear", "ibcast_skip_dt_decision", "false", 1},
		{"ignore", "ibcast_skip_dt_decision", "false", 0},
	} {
		log := logOf(t, 3, mpi.Info{"ibcast_algorithm": tc.algorithm, tc.name: tc.value}, (*mpi.Comm).Barrier)
		expectTimes(t, log, "coll_libnbc_"+tc.name+" has no effect", tc.warnings)
	}
}
