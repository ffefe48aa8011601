// Package metrics exports one rank's figures to Prometheus. The hot paths only
// add to plain counters; series are made from those when somebody scrapes.
package metrics

import "github.com/prometheus/client_golang/prometheus"

// Kind is a metric's type, as the exposition format spells it.
type Kind string

// The kinds.
const (
	Counter   Kind = "counter"
	Gauge     Kind = "gauge"
	Histogram Kind = "histogram"
)

// Family describes a metric. Every series also has the label "rank".
type Family struct {
	Name   string
	Kind   Kind
	Labels []string
	Help   string

	desc *prometheus.Desc
}

// Families lists the metrics of every rank, in the order of the reference.
var Families = []*Family{
	rankInfo, callsTotal,
	collectiveCalls, collectiveBytes, collectiveDuration,
	windows, windowMemory, windowBytes,
	btlMessages, btlBytes,
	queueDepth, outstandingRequests, unexpectedMessages, earlyReadySends,
	waitSeconds,
}

var (
	// An application or a Prometheus server is likely to add the plain labels host and node itself.
	rankInfo = newFamily("rank_info", Gauge, "Always 1. Its labels say where the rank runs.", "rank_host", "rank_node")

	callsTotal = newFamily("calls_total", Counter,
		"Calls of each MPI function, refused ones included.", "call")

	collectiveCalls = newFamily("collective_calls_total", Counter,
		"Collective calls that have finished. Each run of a persistent request counts.", collectiveLabels...)
	collectiveBytes = newFamily("collective_bytes_total", Counter,
		"Data of finished collective calls: the larger of this rank's send and receive sides.", collectiveLabels...)
	collectiveDuration = newFamily("collective_duration_seconds", Histogram,
		"Time from the start of a collective call to its completion on this rank.", collectiveLabels...)
	collectiveLabels = []string{"operation", "component", "algorithm"}

	windows      = newFamily("windows", Gauge, "Windows that have not been freed.", "component")
	windowMemory = newFamily("window_memory_bytes", Gauge, "Size of this rank's parts of those windows.", "component")
	windowBytes  = newFamily("window_bytes_total", Counter,
		"Data of the accesses that this rank has started, by operation: put, get, or accumulate for all that are atomic.", "operation", "component")

	btlMessages = newFamily("btl_messages_total", Counter,
		"Messages that a transport has sent or received, those of collectives included.", "btl", "direction")
	btlBytes = newFamily("btl_bytes_total", Counter,
		"Payload of the messages that a transport has sent or received.", "btl", "direction")

	queueDepth = newFamily("queue_depth", Gauge,
		"Receives that await a message (posted), messages that await a receive (unexpected), and frames that await room in a transport (backlog).", "queue")
	outstandingRequests = newFamily("outstanding_requests", Gauge,
		"Operations begun and not complete, blocking calls included, by kind: point_to_point or collective.", "kind")
	unexpectedMessages = newFamily("unexpected_messages_total", Counter,
		"Messages that arrived before their receive was posted.")
	earlyReadySends = newFamily("early_ready_sends_total", Counter,
		"Ready sends that arrived before their receive was posted, which is an error in the program.")

	waitSeconds = newFamily("wait_seconds_total", Counter,
		"Time during which at least one goroutine of the rank was waiting inside MPI, a wait in progress included.")
)

func newFamily(name string, kind Kind, help string, labels ...string) *Family {
	name = "mica_" + name
	return &Family{name, kind, labels, help, prometheus.NewDesc(name, help, labels, nil)}
}

// sample returns one series of a counter or a gauge.
func (f *Family) sample(value float64, labels ...string) prometheus.Metric {
	valueType := prometheus.CounterValue
	if f.Kind == Gauge {
		valueType = prometheus.GaugeValue
	}
	return prometheus.MustNewConstMetric(f.desc, valueType, value, labels...)
}
