package metrics

import (
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"
)

// wrapper is a collector as the registries see it: labelled by rank, and able to
// outlive its session as a set of final values.
type wrapper struct {
	job   *Job
	descs []*prometheus.Desc

	mu       sync.RWMutex
	original prometheus.Collector
	live     prometheus.Collector // nil once frozen
	final    []prometheus.Metric
}

func newWrapper(job *Job, labels prometheus.Labels, c prometheus.Collector) *wrapper {
	live := prometheus.WrapCollectorWith(labels, c)
	return &wrapper{job: job, descs: drain(live.Describe), original: c, live: live}
}

// drain returns all that produce sends.
func drain[T any](produce func(chan<- T)) (all []T) {
	values := make(chan T)
	go func() {
		defer close(values)
		produce(values)
	}()
	for value := range values {
		all = append(all, value)
	}
	return all
}

// identity is equal for the collectors that a registry takes for the same.
func (m *wrapper) identity() string {
	described := make([]string, len(m.descs))
	for i, desc := range m.descs {
		described[i] = desc.String()
	}
	slices.Sort(described)
	return strings.Join(described, "\n")
}

func (m *wrapper) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range m.descs {
		out <- desc
	}
}

func (m *wrapper) Collect(out chan<- prometheus.Metric) {
	for _, metric := range m.current() {
		out <- metric
	}
}

func (m *wrapper) current() []prometheus.Metric {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.live == nil {
		return m.final
	}
	return snapshot(m.live)
}

// snapshot reads every value now. A registry would read them after Collect has
// returned, when a GaugeFunc's component may have closed.
func snapshot(c prometheus.Collector) []prometheus.Metric {
	all := drain(c.Collect)
	for i, metric := range all {
		value := new(dto.Metric)
		all[i] = frozenMetric{metric.Desc(), value, metric.Write(value)}
	}
	return all
}

// freeze waits for the scrapes in progress, and lets go of the collector.
func (m *wrapper) freeze() {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A stored error would fail every later scrape.
	m.final = slices.DeleteFunc(snapshot(m.live), func(metric prometheus.Metric) bool { return metric.Write(new(dto.Metric)) != nil })
	m.original, m.live = nil, nil
}

// unregisterFrom takes m out of r. A registry cannot drop a collector that describes
// nothing, so m also stops giving values.
func (m *wrapper) unregisterFrom(r prometheus.Registerer) {
	r.Unregister(m)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.live, m.final = nil, nil
}

type frozenMetric struct {
	desc  *prometheus.Desc
	value *dto.Metric
	err   error
}

func (f frozenMetric) Desc() *prometheus.Desc { return f.desc }

func (f frozenMetric) Write(out *dto.Metric) error {
	proto.Merge(out, f.value) // a copy, since wrappers add their labels to it
	return f.err
}
