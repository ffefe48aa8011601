package tuned_test

import (
	"flag"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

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

// job is the options of a job in which tuned wins its slots, and its log.
type job struct {
	options []mpi.Option
	log     strings.Builder
}

// newJob takes settings as name=value, without the prefix coll_tuned_.
func newJob(settings ...string) *job {
	j := new(job)
	j.options = []mpi.Option{
		mpi.WithLogger(slog.New(slog.NewTextHandler(&j.log, nil))),
		mpi.WithParam("coll", "tuned,libnbc"), mpi.WithParam("coll_base_verbose", "10"),
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		j.options = append(j.options, mpi.WithParam("coll_tuned_"+name, value))
	}
	return j
}

// onOneNode spares a suite the other placements, which an algorithm cannot tell apart.
func (j *job) onOneNode(suite colltest.Suite) []mpi.Option {
	return append(j.options, mpi.WithNodes(make([]int, slices.Max(suite.Ranks))...))
}

func (j *job) run(t *testing.T, ranks int, body func(*mpi.Comm) error) *job {
	t.Helper()
	if err := mpi.Run(ranks, body, j.options...); err != nil {
		t.Fatal(err)
	}
	return j
}

func (j *job) count(pattern string) int {
	return len(regexp.MustCompile("(?m)"+pattern).FindAllString(j.log.String(), -1))
}

func (j *job) expect(t *testing.T, pattern string) {
	t.Helper()
	if j.count(pattern) == 0 {
		t.Errorf("nothing matches %s in the log:\n%.3000s", pattern, j.log.String())
	}
}

func bcast(bytes int) func(*mpi.Comm) error {
	return func(c *mpi.Comm) error { return c.Bcast(mpi.Slice(make([]byte, bytes)), 0) }
}

func allreduce(count int) func(*mpi.Comm) error {
	return func(c *mpi.Comm) error { return c.Allreduce(mpi.InPlace, mpi.Slice(make([]int64, count)), mpi.Sum) }
}

// numbered is Open MPI's algorithms, from number 1.
var numbered = map[coll.Operation]string{
	coll.Allgather:          "linear bruck recursive_doubling ring neighbor two_proc sparbit",
	coll.Allgatherv:         "default bruck ring neighbor two_proc sparbit",
	coll.Allreduce:          "basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner",
	coll.Alltoall:           "linear pairwise modified_bruck linear_sync two_proc",
	coll.Alltoallv:          "basic_linear pairwise",
	coll.Barrier:            "linear double_ring recursive_doubling bruck two_proc tree",
	coll.Bcast:              "basic_linear chain pipeline split_binary_tree binary_tree binomial knomial scatter_allgather scatter_allgather_ring",
	coll.Exscan:             "linear recursive_doubling",
	coll.Gather:             "basic_linear binomial linear_sync",
	coll.Reduce:             "linear chain pipeline binary binomial in-order_binary rabenseifner",
	coll.ReduceScatter:      "non-overlapping recursive_halving ring butterfly",
	coll.ReduceScatterBlock: "basic_linear recursive_doubling recursive_halving butterfly",
	coll.Scan:               "linear recursive_doubling",
	coll.Scatter:            "basic_linear binomial linear_nb",
}

func TestDefaultsConform(t *testing.T) {
	colltest.Suite{Ranks: defaultRanks, KeepsInput: true}.Check(t, "tuned", mpi.WithParam("coll", "tuned,libnbc"))
}

func TestForcedAlgorithmsRunAndConform(t *testing.T) {
	for op, names := range numbered {
		for i, name := range strings.Fields(names) {
			t.Run(op.String()+"/"+name, func(t *testing.T) {
				param := op.String() + "_algorithm"
				ran := "msg=chose .*operation=" + op.String() + " .*algorithm=" + name + " origin=forced"
				suite := colltest.Suite{Operations: []coll.Operation{op}, Ranks: forcedRanks, SegmentBytes: []int{256}, KeepsInput: true}
				byName := newJob(param+"="+name, param+"_segmentsize=256", param+"_tree_fanout=2", param+"_chain_fanout=2", param+"_max_requests=2")
				suite.Check(t, "tuned", byName.onOneNode(suite)...)
				byName.expect(t, ran)
				if testing.Short() {
					return
				}

				suite.Ranks = []int{2}
				byNumber := newJob(param + "=" + strconv.Itoa(i+1))
				suite.Check(t, "tuned", byNumber.onOneNode(suite)...)
				byNumber.expect(t, ran)
			})
		}
	}
}

func TestFillsTheBlockingSlotsWithoutNeighbors(t *testing.T) {
	newJob().run(t, 2, func(c *mpi.Comm) error {
		for op := range coll.Operations() {
			for _, form := range []coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent} {
				if got := c.Provider(op.Slot(form)); (got == "tuned") != (form == coll.Blocking && !op.IsNeighbor()) {
					return fmt.Errorf("%s is served by %q", op.Slot(form), got)
				}
			}
		}
		return nil
	})
}

func TestFallbackIsLogged(t *testing.T) {
	newJob("barrier_algorithm=two_proc").run(t, 3, (*mpi.Comm).Barrier).
		expect(t, `"falling back" .*algorithm=linear origin=forced wanted=two_proc reason="needs exactly two ranks"`)
	newJob("allreduce_algorithm=rabenseifner").run(t, 4, allreduce(3)).
		expect(t, `"falling back" .*algorithm=basic_linear .*wanted=rabenseifner reason="needs at least as many elements`)
	keepRight := mpi.NewOp(func(_, _ []int32) {}, false)
	newJob("allreduce_algorithm=ring").run(t, 2, func(c *mpi.Comm) error {
		return c.Allreduce(mpi.InPlace, mpi.Slice(make([]int32, 8)), keepRight)
	}).expect(t, `"falling back" .*wanted=ring reason="needs a commutative operator"`)
}

func TestSizeChangesTheDefault(t *testing.T) {
	newJob().run(t, 2, allreduce(1)).expect(t, "algorithm=recursive_doubling origin=default")
	newJob().run(t, 2, allreduce(1<<20)).expect(t, "algorithm=ring origin=default")
}

func TestTuningReachesTheAlgorithm(t *testing.T) {
	for want, settings := range map[string][]string{
		"binomial origin=default segmentsize=100$":          {"bcast_algorithm_segmentsize=100"},
		"chain origin=forced segmentsize=0 chain_fanout=3$": {"bcast_algorithm=chain", "init_chain_fanout=3"},
		"chain origin=forced segmentsize=0 chain_fanout=2$": {"bcast_algorithm=chain", "bcast_algorithm_chain_fanout=2"},
		"knomial origin=forced .*knomial_radix=3$":          {"bcast_algorithm=knomial", "bcast_algorithm_knomial_radix=3"},
		"pipeline origin=forced":                            {"bcast_algorithm=3", "use_dynamic_rules=0", "bcast_algorithm_tree_fanout=2"},
	} {
		j := newJob(settings...).run(t, 2, bcast(1000))
		j.expect(t, want)
		if j.count("level=WARN") > 0 {
			t.Errorf("%v draws a warning:\n%s", settings, j.log.String())
		}
	}
}

func TestInfoSteersOneCommunicator(t *testing.T) {
	j := newJob().run(t, 2, func(c *mpi.Comm) error {
		dup, err := c.Dup(mpi.Info{"coll_tuned_bcast_algorithm": "chain", "coll_tuned_init_chain_fanout": "3"})
		if err != nil {
			return err
		}
		if err := bcast(1)(dup); err != nil {
			return err
		}
		return bcast(2)(c)
	})
	j.expect(t, "bytes=1 algorithm=chain origin=forced .*chain_fanout=3")
	j.expect(t, "bytes=2 algorithm=binomial origin=default")
}

func TestIdleSettingIsReportedOnce(t *testing.T) {
	for name, settings := range map[string][]string{
		"bcast_algorithm_segmentsize":  {"bcast_algorithm=basic_linear", "bcast_algorithm_segmentsize=1k"},
		"bcast_algorithm_chain_fanout": {"bcast_algorithm_chain_fanout=2"},
		"init_chain_fanout":            {"init_chain_fanout=2"},
	} {
		j := newJob(settings...).run(t, 3, func(c *mpi.Comm) error {
			_, err := c.Dup()
			return err
		})
		if n := j.count(`level=WARN msg="coll_tuned_` + name + ` \(from API\) has no effect`); n != 1 {
			t.Errorf("%v: %d warnings:\n%s", settings, n, j.log.String())
		}
	}
}

// Only with many ranks do Bruck's copies form patterns, which become single steps.
func TestBruckAlltoallConformsWithManyRanks(t *testing.T) {
	suite := colltest.Suite{Operations: []coll.Operation{coll.Alltoall}, Ranks: []int{19}, KeepsInput: true}
	suite.Check(t, "tuned", newJob("alltoall_algorithm=modified_bruck").options...)
}
