package tcp

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/framework"
)

// The first maxPeerNodes nodes that scrapes find a rank connected to have series of
// their own, and the rest share one.
const (
	maxPeerNodes   = 64
	otherPeerNodes = "other"
)

// A host may delay an acknowledgement by 40 ms or more in the hope of a reply, and the
// kernel counts that as sending, so a late rank would look like a slow link. Sending
// therefore counts as stalled only once stallScrapes in a row have found data that awaits
// the network, not counting those that found none. One is too few: a scrape may chance
// on a sound link's brief transfer.
const stallScrapes = 3

var (
	roundTripDesc = peerNodeDesc("round_trip_seconds",
		"Smoothed round trip to a node, with queueing and delayed acknowledgements.")
	minRoundTripDesc = peerNodeDesc("min_round_trip_seconds",
		"Shortest recent round trip to a node.")
	retransmissionsDesc = peerNodeDesc("retransmissions_total",
		"Segments sent to a node again.")
	stallDesc = peerNodeDesc("stall_seconds_total",
		"Time during which data for a node waited for the network.")
	acknowledgedDesc = peerNodeDesc("acknowledged_bytes_total",
		"Bytes that a node has acknowledged.")
)

func peerNodeDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("mica_btl_tcp_"+name, help, []string{"peer_node"}, nil)
}

// socketStats is what the kernel knows of one connection.
type socketStats struct {
	roundTrip, minRoundTrip time.Duration
	retransmissions         uint32 // wraps around
	acknowledgedBytes       uint64
	// sending is the time with data unacknowledged, less that in which the peer had no room.
	sending time.Duration
	queue   sendQueue
}

// sendQueue is what a connection's unacknowledged data waits for.
type sendQueue int

const (
	queueEmpty sendQueue = iota
	// queueAwaitsAck is so little data that the peer may be delaying its acknowledgement.
	queueAwaitsAck
	queueAwaitsNetwork
)

// linkMetrics is the collector of a rank's links to other nodes. It asks the kernel
// when it is scraped, so sending and receiving count nothing.
type linkMetrics struct {
	node func(peer int) int
	read func() map[int]socketStats // by peer

	mu       sync.Mutex
	previous map[int]scraped        // by peer
	totals   map[string]*nodeTotals // by peer_node
}

// scraped is what the scrapes so far have found on a connection.
type scraped struct {
	socketStats
	awaitedNetwork int // scrapes in a row
}

// nodeTotals outlives the connections that it adds up, so that no counter falls.
type nodeTotals struct {
	retransmissions, acknowledgedBytes uint64
	stalled                            time.Duration
}

func newLinkMetrics(node func(peer int) int, read func() map[int]socketStats) *linkMetrics {
	return &linkMetrics{node: node, read: read, totals: map[string]*nodeTotals{}}
}

// exportMetrics registers the metrics of t's links, in a job of several nodes.
func exportMetrics(env *framework.Env, t *transport) {
	if env.LocalSize() == env.Size() {
		return
	}
	err := env.Registerer().Register(newLinkMetrics(env.Node, func() map[int]socketStats {
		stats := make(chan map[int]socketStats, 1)
		env.Go(func() { stats <- t.remoteStats(env.SameNode) })
		return <-stats
	}))
	if err != nil {
		env.Logger().Warn("the links have no metrics", "reason", err)
	}
}

// remoteStats returns, by peer, the figures of the links to other nodes that have any.
func (t *transport) remoteStats(sameNode func(peer int) bool) map[int]socketStats {
	all := map[int]socketStats{}
	for _, l := range t.live {
		if sameNode(l.in.peer) {
			continue
		}
		if stats, err := l.socket.stats(); err == nil {
			all[l.in.peer] = stats
		}
	}
	return all
}

func (m *linkMetrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{roundTripDesc, minRoundTripDesc, retransmissionsDesc, stallDesc, acknowledgedDesc} {
		out <- desc
	}
}

func (m *linkMetrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for label, worst := range m.update() {
		m.totals[label].stalled += worst.stalled
		out <- prometheus.MustNewConstMetric(roundTripDesc, prometheus.GaugeValue, worst.roundTrip.Seconds(), label)
		out <- prometheus.MustNewConstMetric(minRoundTripDesc, prometheus.GaugeValue, worst.minRoundTrip.Seconds(), label)
	}
	for label, total := range m.totals {
		out <- prometheus.MustNewConstMetric(retransmissionsDesc, prometheus.CounterValue, float64(total.retransmissions), label)
		out <- prometheus.MustNewConstMetric(stallDesc, prometheus.CounterValue, total.stalled.Seconds(), label)
		out <- prometheus.MustNewConstMetric(acknowledgedDesc, prometheus.CounterValue, float64(total.acknowledgedBytes), label)
	}
}

// worstTimes is the greatest of each time among the connections to a node. stalled
// counts from the previous scrape.
type worstTimes struct{ roundTrip, minRoundTrip, stalled time.Duration }

// update reads the connections, adds their counts to the totals, and returns their
// times by peer_node.
func (m *linkMetrics) update() map[string]worstTimes {
	current, worst := map[int]scraped{}, map[string]worstTimes{}
	for peer, stats := range m.read() {
		before, label := m.previous[peer], m.label(peer)
		now := scraped{stats, before.awaitedNetwork}
		switch now.queue {
		case queueAwaitsNetwork:
			now.awaitedNetwork++
		case queueAwaitsAck:
			now.awaitedNetwork = 0
		case queueEmpty:
		}
		current[peer] = now

		m.totals[label].retransmissions += uint64(now.retransmissions - before.retransmissions)
		m.totals[label].acknowledgedBytes += now.acknowledgedBytes - before.acknowledgedBytes
		w := worst[label]
		w.roundTrip, w.minRoundTrip = max(w.roundTrip, now.roundTrip), max(w.minRoundTrip, now.minRoundTrip)
		if now.awaitedNetwork >= stallScrapes {
			w.stalled = max(w.stalled, now.sending-before.sending)
		}
		worst[label] = w
	}
	m.previous = current
	return worst
}

// label returns the peer_node of peer, and makes sure that it has totals.
func (m *linkMetrics) label(peer int) string {
	label := strconv.Itoa(m.node(peer))
	if m.totals[label] == nil && len(m.totals) >= maxPeerNodes {
		label = otherPeerNodes
	}
	if m.totals[label] == nil {
		m.totals[label] = new(nodeTotals)
	}
	return label
}
