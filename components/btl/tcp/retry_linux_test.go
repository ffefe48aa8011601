package tcp

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestFullQueueOnThisNodeOutlastsThePeerTimeout(t *testing.T) {
	a := startRank(t, 0, func(c *connectorConfig) {
		c.sameNode, c.peerTimeout = func(int) bool { return true }, 20*time.Millisecond
	})
	b := startRank(t, 1)
	listener := fullListener(t)
	a.connector.connect(1, []netip.AddrPort{listener.Addr().(*net.TCPAddr).AddrPort()})
	time.Sleep(300 * time.Millisecond)
	b.connector.spawn(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			b.connector.accepted(conn)
		}
	})
	defer listener.Close()
	exchangeFrames(t, a, b)
}

func TestLinksWorkWithoutEpoll(t *testing.T) {
	hub := startRank(t, 0)
	// Every epoll_ctl fails.
	hub.transport.readiness = readiness{epoll: -1, covered: map[socket]*link{}, events: make([]unix.EpollEvent, 1)}
	for number := 1; number <= fewLinks+2; number++ {
		peer := startRank(t, number)
		hub.dial(peer)
		exchangeFrames(t, hub, peer)
	}
}

func TestLoopbackHasItsLabel(t *testing.T) {
	all, err := hostAddresses()
	for _, a := range all {
		if a.prefix == loopback[0].prefix && a.label == "lo" {
			return
		}
	}
	t.Errorf("the addresses are %+v: %v", all, err)
}
