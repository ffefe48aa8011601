package tcp

import (
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

// scrape returns m's values under keys such as "stall_seconds_total 1".
func scrape(t *testing.T, m *linkMetrics) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(m)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, f := range families {
		for _, series := range f.Metric {
			key := strings.TrimPrefix(f.GetName(), "mica_btl_tcp_") + " " + series.Label[0].GetValue()
			values[key] = series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return values
}

// metricsOf returns the metrics of connections whose figures the test sets. A node has ten ranks.
func metricsOf(stats map[int]socketStats) *linkMetrics {
	return newLinkMetrics(func(peer int) int { return peer / 10 }, func() map[int]socketStats { return maps.Clone(stats) })
}

func TestConnectionsAddUpByNode(t *testing.T) {
	const s = time.Second
	stats := map[int]socketStats{10: {queue: queueAwaitsNetwork}, 11: {queue: queueAwaitsNetwork}}
	m := metricsOf(stats)
	for range stallScrapes {
		scrape(t, m)
	}
	maps.Copy(stats, map[int]socketStats{
		10: {roundTrip: 4 * s, minRoundTrip: 1 * s, retransmissions: math.MaxUint32, acknowledgedBytes: 100, sending: 5 * s, queue: queueAwaitsNetwork},
		11: {roundTrip: 3 * s, minRoundTrip: 2 * s, retransmissions: 1, acknowledgedBytes: 20, sending: 3 * s, queue: queueAwaitsNetwork},
		20: {roundTrip: 1 * s, minRoundTrip: 1 * s, acknowledgedBytes: 7},
	})
	want := map[string]float64{
		"round_trip_seconds 1": 4, "min_round_trip_seconds 1": 2, "retransmissions_total 1": 1 << 32, "acknowledged_bytes_total 1": 120, "stall_seconds_total 1": 5,
		"round_trip_seconds 2": 1, "min_round_trip_seconds 2": 1, "retransmissions_total 2": 0, "acknowledged_bytes_total 2": 7, "stall_seconds_total 2": 0,
	}
	if got := scrape(t, m); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if problems, err := testutil.CollectAndLint(m); len(problems) > 0 || err != nil {
		t.Error(problems, err)
	}

	// Two connections close, and the kernel's count for the third wraps around.
	clear(stats)
	stats[10] = socketStats{retransmissions: 2, acknowledgedBytes: 150, sending: 6 * s}
	want = map[string]float64{
		"round_trip_seconds 1": 0, "min_round_trip_seconds 1": 0, "retransmissions_total 1": 1<<32 + 3, "acknowledged_bytes_total 1": 170, "stall_seconds_total 1": 6,
		"retransmissions_total 2": 0, "acknowledged_bytes_total 2": 7, "stall_seconds_total 2": 0,
	}
	if got := scrape(t, m); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDelayedAcknowledgementIsNoStall(t *testing.T) {
	stats := map[int]socketStats{}
	m := metricsOf(stats)
	for i, step := range []struct {
		queue   sendQueue
		stalled float64
	}{
		{queueEmpty, 0}, {queueAwaitsNetwork, 0}, {queueAwaitsNetwork, 0}, {queueAwaitsAck, 0},
		{queueAwaitsNetwork, 0}, {queueEmpty, 0}, {queueAwaitsNetwork, 0}, {queueAwaitsNetwork, 1},
		{queueEmpty, 2}, {queueAwaitsNetwork, 3}, {queueAwaitsAck, 3}, {queueEmpty, 3},
	} {
		stats[0] = socketStats{sending: time.Duration(i+1) * time.Second, queue: step.queue}
		if got := scrape(t, m)["stall_seconds_total 0"]; got != step.stalled {
			t.Errorf("scrape %d gives a stall of %v s, want %v", i, got, step.stalled)
		}
	}
}

func TestPeerNodesAreBounded(t *testing.T) {
	const nodes = 1024
	stats := map[int]socketStats{}
	for peer := range 10 * nodes {
		stats[peer] = socketStats{acknowledgedBytes: 1}
	}
	m := metricsOf(stats)
	first := scrape(t, m)
	if len(first) != 5*(maxPeerNodes+1) || first["acknowledged_bytes_total other"] != 10*(nodes-maxPeerNodes) {
		t.Errorf("%d series, with %v bytes for the other nodes", len(first), first["acknowledged_bytes_total other"])
	}
	if !maps.Equal(scrape(t, m), first) {
		t.Error("nodes changed their labels between scrapes")
	}
}
