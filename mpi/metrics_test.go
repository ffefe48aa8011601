package mpi_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	dto "github.com/prometheus/client_model/go"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// metricSum adds up the series that a selector such as "mica_calls_total rank=0"
// matches. A histogram stands for its count.
func metricSum(g prometheus.Gatherer, selector string) (sum float64, err error) {
	words := strings.Fields(selector)
	families, err := g.Gather()
	for _, f := range families {
		for _, m := range f.Metric {
			lacks := func(label string) bool {
				return !slices.ContainsFunc(m.Label, func(l *dto.LabelPair) bool { return l.GetName()+"="+l.GetValue() == label })
			}
			if f.GetName() == words[0] && !slices.ContainsFunc(words[1:], lacks) {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return sum, err
}

func metricsAre(g prometheus.Gatherer, want map[string]float64) (err error) {
	for selector, value := range want {
		got, gatherErr := metricSum(g, selector)
		err = errors.Join(err, gatherErr, equal(selector, got, value))
	}
	return err
}

func metricReaches(g prometheus.Gatherer, selector string, least float64) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		got, err := metricSum(g, selector)
		if err != nil || got >= least {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s stays at %v, below %v", selector, got, least)
		}
	}
}

// consecutivePorts returns the first of n free loopback ports, below those that
// the kernel hands out by itself.
func consecutivePorts(t *testing.T, n int) int {
	t.Helper()
	first := 10000 + os.Getpid()%1000*16
	for port := first; port < 32000; port++ {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err != nil || listener.Close() != nil {
			first = port + 1
		} else if port == first+n-1 {
			return first
		}
	}
	t.Fatalf("found no %d free ports in a row", n)
	return 0
}

func httpText(url string) (string, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func TestMetricsCountWhatTheJobDid(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	runGoroutines(t, 3, func(c *mpi.Comm) (err error) {
		for range 5 {
			err = errors.Join(err, c.Allreduce(mpi.InPlace, mpi.Slice(counting(0, 10)), mpi.Sum))
		}
		gather := c.Iallgatherv(mpi.Slice(counting(0, c.Rank()+1)), mpi.Slice(unwritten(6)).Blocks([]int{1, 2, 3}, nil))
		bcast, initErr := c.BcastInit(mpi.Slice(counting(0, 4)), 0)
		for range 2 {
			err = errors.Join(err, bcast.Start(), errorOf(bcast.Wait()))
		}
		err = errors.Join(err, initErr, bcast.Free(), errorOf(gather.Wait()), hasClass(c.Bcast(mpi.Buffer{}, 7), mpi.ErrRoot))
		return errors.Join(err, errorOf(c.Sendrecv(mpi.Slice(counting(0, 25)), c.Rank(), 0, mpi.Slice(unwritten(25)), c.Rank(), 0)))
	}, mpi.WithRegisterer(registry), mpi.WithParam("coll_tuned_allreduce_algorithm", "ring"))

	const ring = " rank=1 operation=allreduce component=tuned algorithm=ring"
	if err := metricsAre(registry, map[string]float64{
		"mica_calls_total call=allreduce":                                          15,
		"mica_calls_total call=iallgatherv rank=2":                                 1,
		"mica_calls_total call=bcast_init rank=0":                                  1,
		"mica_calls_total call=start rank=0":                                       2,
		"mica_calls_total call=bcast rank=0":                                       1,
		"mica_calls_total call=finalize":                                           3,
		"mica_collective_calls_total" + ring:                                       5,
		"mica_collective_bytes_total" + ring:                                       200,
		"mica_collective_duration_seconds" + ring:                                  5,
		"mica_collective_bytes_total rank=0 operation=iallgatherv":                 24,
		"mica_collective_calls_total rank=0 operation=bcast_init component=libnbc": 2,
		"mica_collective_calls_total operation=bcast":                              0,
		"mica_btl_messages_total rank=0 btl=self direction=sent":                   1,
		"mica_btl_bytes_total rank=0 btl=self direction=received":                  100,
		"mica_outstanding_requests":                                                0,
	}); err != nil {
		t.Error(err)
	}
	sent, _ := metricSum(registry, "mica_btl_bytes_total btl=inproc direction=sent")
	if received, _ := metricSum(registry, "mica_btl_bytes_total btl=inproc direction=received"); sent == 0 || sent != received {
		t.Errorf("inproc sent %v bytes and received %v", sent, received)
	}
	if problems, err := testutil.GatherAndLint(registry); len(problems) > 0 || err != nil {
		t.Error(problems, err)
	}
}

func TestMetricsShowWhatARankHasInHand(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	runGoroutines(t, 2, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			barrier := c.Ibarrier()
			return errors.Join(c.Barrier(), errorOf(barrier.Wait()))
		}
		posted := c.Irecv(mpi.Buffer{}, 0, 1)
		err := errors.Join(
			c.Rsend(mpi.Buffer{}, 0, 2), errorOf(c.Probe(0, 2)),
			metricsAre(registry, map[string]float64{
				"mica_queue_depth rank=0 queue=posted":                 1,
				"mica_outstanding_requests rank=0 kind=point_to_point": 1,
				"mica_early_ready_sends_total rank=0":                  1,
			}),
			metricReaches(registry, "mica_queue_depth rank=0 queue=unexpected", 1),
			metricReaches(registry, "mica_unexpected_messages_total rank=0", 1),
			metricReaches(registry, "mica_outstanding_requests rank=1 kind=collective", 2),
			metricsAre(registry, map[string]float64{"mica_outstanding_requests rank=1": 2}))

		// Rank 1's wait shows while it lasts.
		before, _ := metricSum(registry, "mica_wait_seconds_total rank=1")
		own, _ := metricSum(registry, "mica_wait_seconds_total rank=0")
		err = errors.Join(err, metricReaches(registry, "mica_wait_seconds_total rank=1", before+0.02),
			metricsAre(registry, map[string]float64{"mica_wait_seconds_total rank=0": own}))

		return errors.Join(err, c.Send(mpi.Buffer{}, 0, 1), errorOf(c.Recv(mpi.Buffer{}, 0, 2)), mpi.WaitAll(posted, c.Ibarrier()), c.Barrier())
	}, mpi.WithRegisterer(registry), mpi.WithLogger(slog.New(slog.DiscardHandler)))
}

// gauged is a component with a gauge that is 7 while it is open.
type gauged struct{ closed atomic.Bool }

func (*gauged) Query(*coll.Comm) (*coll.Module, error) {
	return &coll.Module{Declined: "it only measures"}, nil
}

func (g *gauged) Open(env *framework.Env) error {
	return env.Registerer().Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "gauged", Help: "Seven."}, func() float64 {
		if g.closed.Load() {
			panic("collected after Close")
		}
		return 7
	}))
}

func (g *gauged) Close() error {
	g.closed.Store(true)
	return nil
}

var withGauged = mpi.WithComponents(coll.New("gauged", func() coll.Component { return new(gauged) }))

func TestALaterJobReplacesTheFinalMetricsDuringScrapes(t *testing.T) {
	registry := prometheus.NewRegistry()
	var over atomic.Bool
	var scraper sync.WaitGroup
	defer scraper.Wait()
	defer over.Store(true)
	scraper.Go(func() {
		for ; !over.Load(); time.Sleep(time.Millisecond) {
			if _, err := registry.Gather(); err != nil {
				t.Error(err)
			}
		}
	})
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"app": "test"}, registry)
	for _, ranks := range []int{4, 2, 3, 1, 4} {
		runGoroutines(t, ranks, (*mpi.Comm).Barrier, mpi.WithRegisterer(labelled), withGauged)
		want := map[string]float64{"mica_calls_total call=barrier app=test": float64(ranks), "gauged": float64(7 * ranks), "gauged rank=0": 7}
		if err := metricsAre(registry, want); err != nil {
			t.Errorf("after a job of %d: %v", ranks, err)
		}
	}
	failure := errors.New("on purpose")
	err := mpi.Run(2, func(*mpi.Comm) error { return failure }, mpi.WithRegisterer(labelled))
	runGoroutines(t, 2, (*mpi.Comm).Barrier, mpi.WithRegisterer(labelled))
	if err := errors.Join(hasClass(err, failure), metricsAre(registry, map[string]float64{"mica_calls_total call=barrier": 2, "gauged": 0})); err != nil {
		t.Error(err)
	}
}

func TestTwoLiveJobsCannotShareARegistry(t *testing.T) {
	shared := mpi.WithRegisterer(prometheus.NewRegistry())
	runGoroutines(t, 1, func(*mpi.Comm) error {
		return refusedSaying(mpi.Run(1, (*mpi.Comm).Barrier, shared), "another live session", "WrapRegistererWith")
	}, shared)
}

func TestComponentsMayRegisterWhileMetricsAreOff(t *testing.T) {
	runGoroutines(t, 2, (*mpi.Comm).Barrier, withGauged, mpi.WithParam("coll", "gauged,libnbc"))
}

func TestEachRankServesMetricsOnItsOwnPort(t *testing.T) {
	const variable = "MICA_TEST_PORT"
	body := func(c *mpi.Comm) error {
		first, _ := strconv.Atoi(os.Getenv(variable))
		err := c.Barrier()
		page, getErr := httpText(fmt.Sprintf("http://127.0.0.1:%d/metrics", first+c.Rank()))
		return errors.Join(err, getErr,
			mentionsAll(page, fmt.Sprintf(`mica_calls_total{call="barrier",rank="%d"} 1`, c.Rank()), fmt.Sprintf(`gauged{rank="%d"} 7`, c.Rank())))
	}
	if !testjob.IsRank() {
		t.Setenv(variable, strconv.Itoa(consecutivePorts(t, 3)))
		runGoroutines(t, 3, body, mpi.WithParam("metrics_address", os.Getenv(variable)), withGauged)
	}
	// The same ports serve again, so the first job has given them up.
	job := testjob.Job{Ranks: 3, Params: []string{"metrics_address=" + os.Getenv(variable)}}
	if result := job.Launch(t, func() { mpi.Main(body, withGauged) }); result.Status != 0 {
		t.Error(result.Stderr)
	}
}

func TestABadMetricsAddressStopsStartUp(t *testing.T) {
	first := consecutivePorts(t, 2)
	busy, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(first+1))
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	for value, want := range map[string]string{
		strconv.Itoa(first): busy.Addr().String() + ": bind: address already in use",
		"65535":             "the port 65536",
		"here":              "neither host:port nor a port",
	} {
		err := mpi.Run(2, (*mpi.Comm).Barrier, mpi.WithParam("metrics_address", value))
		if err := refusedSaying(err, "metrics_address", value, "API", want); err != nil {
			t.Error(err)
		}
	}
}

func TestCountersArePrintedInFinalize(t *testing.T) {
	dump := func(attach string) string {
		return testjob.Run(t, 2, func(c *mpi.Comm) error {
			if c.Rank() == 0 {
				return errors.Join(c.Send(mpi.Slice(counting(0, 3)), 1, 0), mpi.WaitAll(c.Ibarrier()))
			}
			return errors.Join(errorOf(c.Recv(mpi.Slice(unwritten(3)), 0, 0)), mpi.WaitAll(c.Ibarrier()))
		}, "mpi_spc_attach="+attach, "mpi_spc_dump_enabled=true").Stderr
	}
	lines := slices.Sorted(strings.Lines(dump("OMPI_SPC_SEND, ompi_spc_bytes_received_user")))
	const want = "rank 0: OMPI_SPC_BYTES_RECEIVED_USER -> 0\nrank 0: OMPI_SPC_SEND -> 1\n" +
		"rank 1: OMPI_SPC_BYTES_RECEIVED_USER -> 12\nrank 1: OMPI_SPC_SEND -> 0\n"
	all := dump("all")
	if err := errors.Join(
		equal("the dump", strings.Join(lines, ""), want),
		mentionsAll(all, "rank 1: OMPI_SPC_IBARRIER -> 1\n", "rank 0: OMPI_SPC_BYTES_SENT_USER -> 12\n", "rank 0: OMPI_SPC_BYTES_SENT_MPI"),
		equal("the number of zeros under all", strings.Count(all, "-> 0"), 0),
	); err != nil {
		t.Error(err)
	}
}

// BenchmarkMetrics times an 8-byte Allreduce of two ranks with nothing counted,
// with calls counted, and with all metrics on.
func BenchmarkMetrics(b *testing.B) {
	for _, tc := range []struct {
		name   string
		option mpi.Option
	}{
		{"off", mpi.Option{}},
		{"counting", mpi.WithParam("mpi_spc_attach", "all")},
		{"on", mpi.WithRegisterer(prometheus.NewRegistry())},
	} {
		b.Run(tc.name, func(b *testing.B) {
			b.ReportAllocs()
			err := mpi.Run(2, func(c *mpi.Comm) error {
				send, recv := mpi.Slice([]float64{1}), mpi.Slice([]float64{0})
				err := c.Barrier()
				if c.Rank() == 0 {
					b.ResetTimer()
					defer b.StopTimer()
				}
				for i := 0; i < b.N && err == nil; i++ {
					err = c.Allreduce(send, recv, mpi.Sum)
				}
				return err
			}, tc.option, mpi.WithLogger(slog.New(slog.DiscardHandler)))
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
