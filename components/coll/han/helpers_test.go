package han_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		conformancePlacements, nodeCounts, bytesPlacements = []string{"AAB"}, []int{4}, []string{"ABAB"}
	}
	goleak.VerifyTestMain(m)
}

// placed returns the options of a job in which a letter gives each rank's node, with
// parameters of the form name=value.
func placed(letters string, params ...string) []mpi.Option {
	var nodes []int
	for _, letter := range letters {
		nodes = append(nodes, int(letter))
	}
	options := []mpi.Option{mpi.WithNodes(nodes...)}
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		options = append(options, mpi.WithParam(name, value))
	}
	return options
}

// shortSegments makes a pipeline of all but the smallest calls.
func shortSegments(bytes int) []string {
	params := []string{"coll_han_pipeline_threshold=1"}
	for _, op := range []string{"bcast", "reduce", "allreduce", "allgather", "reduce_scatter"} {
		params = append(params, fmt.Sprintf("coll_han_%s_segsize=%d", op, bytes))
	}
	return params
}

// metrics are those of a job that has ended.
type metrics struct {
	t        *testing.T
	registry *prometheus.Registry
}

func run(t *testing.T, letters string, body func(*mpi.Comm) error, params ...string) metrics {
	t.Helper()
	m := metrics{t, prometheus.NewRegistry()}
	if err := mpi.Run(len(letters), body, append(placed(letters, params...), mpi.WithRegisterer(m.registry))...); err != nil {
		t.Fatalf("%s: %v", letters, err)
	}
	return m
}

// sum adds up the counters of a name that have all the labels, given as name=value.
func (m metrics) sum(name string, labels ...string) (total int) {
	m.t.Helper()
	families, err := m.registry.Gather()
	if err != nil {
		m.t.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			matched := 0
			for _, label := range series.GetLabel() {
				if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
					matched++
				}
			}
			if family.GetName() == name && matched == len(labels) {
				total += int(series.GetCounter().GetValue())
			}
		}
	}
	return total
}

func (m metrics) expectCalls(labels ...string) {
	m.t.Helper()
	if m.sum("mica_collective_calls_total", labels...) == 0 {
		m.t.Errorf("no call has the labels %v", labels)
	}
}

func same(err error, got, want []int64) error {
	if err != nil || slices.Equal(got, want) {
		return err
	}
	if len(got) > 20 {
		return errors.New("the result is wrong")
	}
	return fmt.Errorf("got %v, want %v", got, want)
}
