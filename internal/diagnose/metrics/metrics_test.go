package metrics

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	dto "github.com/prometheus/client_model/go"
	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newCollector() Collector {
	return Collector{Calls: new(calls.Counts), Collectives: new(Collectives), Read: func() Reading { return Reading{} }}
}

func TestADurationLandsUnderTheFirstBoundThatHoldsIt(t *testing.T) {
	check := func(took time.Duration, want int) {
		if got := bucketOf(took); got != want {
			t.Errorf("%v is in bucket %d, want %d", took, got, want)
		}
	}
	check(0, 0)
	check(1000*time.Hour, bounds)
	for i, bound := 0, firstBound; i < bounds; i, bound = i+1, bound*4 {
		check(bound/2, i)
		check(bound, i)
		check(bound+1, i+1)
	}
}

func TestWildAlgorithmNamesMakeFewSeriesAndLoseNoCalls(t *testing.T) {
	c := newCollector()
	names := []string{"", "\xff", strings.Repeat("x", 1000), "two\nlines \"quoted\"", otherAlgorithm}
	for i := range 1000 {
		names = append(names, fmt.Sprint("call ", i))
	}
	for _, name := range names {
		c.Collectives.Observe(&coll.Args{Operation: coll.Bcast}, coll.Blocking, "wild", name, time.Microsecond)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var series, total int
	for _, f := range families {
		for _, m := range f.Metric {
			if f.GetName() == collectiveCalls.Name {
				series, total = series+1, total+int(m.Counter.GetValue())
			}
		}
	}
	if series != maxAlgorithms || total != len(names) {
		t.Errorf("%d series hold %d calls, want %d and %d", series, total, maxAlgorithms, len(names))
	}
	for _, name := range []string{"call 0", "never seen"} {
		a := &coll.Args{Operation: coll.Bcast}
		if n := testing.AllocsPerRun(100, func() { c.Collectives.Observe(a, coll.Blocking, "wild", name, 1) }); n != 0 {
			t.Errorf("observing %q allocates %v times", name, n)
		}
	}
}

func TestNoValueIsReadAfterEnd(t *testing.T) {
	e, err := Export(new(Job), 0, newCollector(), nil)
	if err != nil {
		t.Fatal(err)
	}
	level := 7.0
	e.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "level", Help: "Level."}, func() float64 { return level }))
	midScrape := drain(e.wrappers[1].Collect)
	e.End()
	level = -1
	var value dto.Metric
	if err := midScrape[0].Write(&value); err != nil || value.Gauge.GetValue() != 7 {
		t.Errorf("a scrape in progress reads %v, with error %v; want 7", &value, err)
	}
}

func TestComponentsRegisterAsWithAnyRegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	e, err := Export(new(Job), 3, newCollector(), registry)
	if err != nil {
		t.Fatal(err)
	}
	defer e.End()
	newCounter := func() prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: "own_total", Help: "Own."})
	}
	first := newCounter()
	e.MustRegister(first)
	if taken, _ := errors.AsType[prometheus.AlreadyRegisteredError](e.Register(newCounter())); taken.ExistingCollector != first {
		t.Errorf("a second registration names %v, want the first counter", taken.ExistingCollector)
	}
	const want = "# HELP own_total Own.\n# TYPE own_total counter\nown_total{rank=\"3\"} 0\n"
	if err := testutil.GatherAndCompare(registry, strings.NewReader(want), "own_total"); err != nil {
		t.Error(err)
	}
	if !e.Unregister(newCounter()) || e.Unregister(first) {
		t.Error("Unregister should succeed exactly once")
	}
	if n, err := testutil.GatherAndCount(registry, "own_total"); n != 0 || err != nil {
		t.Errorf("%d series are left, with error %v", n, err)
	}
}
