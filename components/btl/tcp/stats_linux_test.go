package tcp

import (
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/btl"
)

func (r *rank) stats() map[int]socketStats { return r.transport.remoteStats(r.connector.sameNode) }

func TestKernelCountsWhatALinkSent(t *testing.T) { inBothModes(t, testKernelCountsWhatALinkSent) }

func testKernelCountsWhatALinkSent(t *testing.T, mode func(*connectorConfig)) {
	a, b := connectedPair(t, mode)
	m := newLinkMetrics(func(peer int) int { return peer }, a.stats)
	const bytes = 1 << 20
	convey(t, a, b, []frame{{payload: make([]byte, bytes)}})
	pollUntil(t, "all is acknowledged", func() bool { return a.stats()[1].queue == queueEmpty })
	got := scrape(t, m)
	if acknowledged := got["acknowledged_bytes_total 1"]; acknowledged < bytes || acknowledged > bytes+bytes/200 {
		t.Errorf("%v bytes are acknowledged, of %d, the handshake and any records' tags", acknowledged, bytes)
	}
	if least, smoothed := got["min_round_trip_seconds 1"], got["round_trip_seconds 1"]; least <= 0 || least > smoothed {
		t.Errorf("the round trip is %v s, and at least %v s", smoothed, least)
	}
}

func TestPeerThatDoesNotReadIsNoStall(t *testing.T) {
	a, b := connectedPair(t)
	var before socketStats
	// Fill the peer's window, until a pause passes in which the kernel counts no sending.
	pollUntil(t, "the time of sending stands still", func() bool {
		for a.to(b).Send(new(btl.Header), make([]byte, maxPayload), false) {
			continue
		}
		before = a.stats()[1]
		time.Sleep(50 * time.Millisecond)
		return a.stats()[1].sending == before.sending
	})
	if before.queue != queueAwaitsNetwork {
		t.Errorf("the queue of a full socket is in state %d", before.queue)
	}
}

func TestLinksWithinANodeHaveNoMetrics(t *testing.T) {
	a, _ := connectedPair(t)
	if stats := a.transport.remoteStats(func(int) bool { return true }); len(stats) > 0 {
		t.Errorf("got %v", stats)
	}
}
