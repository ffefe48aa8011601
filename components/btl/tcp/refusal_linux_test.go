package tcp

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func setBacklog(t *testing.T, listener *net.TCPListener, backlog int) {
	t.Helper()
	raw, err := listener.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = unix.Listen(int(fd), backlog) })
	}
	if err != nil {
		t.Fatal(err)
	}
}

// fullListener drops every SYN until it accepts, since its queue is full.
func fullListener(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	setBacklog(t, listener, 0)
	client(t, listener.Addr().(*net.TCPAddr).AddrPort())
	return listener
}

func silent(t *testing.T) netip.AddrPort { return fullListener(t).Addr().(*net.TCPAddr).AddrPort() }

// withThirdRank also makes the other ranks neighbors on the network of one at 127.0.0.2.
func withThirdRank(r *rank, thirdRank int, addresses ...netip.AddrPort) *rank {
	r.connector.local = []localAddress{{device: "lo", prefix: netip.MustParsePrefix("127.0.0.2/8")}}
	r.connector.thirdRank = func(int) (int, []netip.AddrPort) { return thirdRank, addresses }
	return r
}

func TestConfirmedRefusalEndsTheSearch(t *testing.T) {
	thirdRank := startRank(t, 1)
	a := withThirdRank(startRank(t, 0), 1, thirdRank.addresses...)
	a.connector.connect(2, []netip.AddrPort{silent(t), refusing(t)})
	pollUntil(t, "the failure is reported", func() bool { return a.failures[2] != nil }, a, thirdRank)
	if got := a.failures[2].Error(); !strings.Contains(got, "connection refused") || !strings.Contains(got, "no answer from the host") {
		t.Errorf("the cause is %q", got)
	}
	thirdRank.dial(a)
	exchangeFrames(t, a, thirdRank)
}

func TestOnlyARankOnThatNetworkConfirms(t *testing.T) {
	a, genuine := startRank(t, 0), startRank(t, 1).addresses[0]
	for name, tc := range map[string]struct {
		thirdRank netip.AddrPort
		refused   string
		want      bool
	}{
		"same host":       {genuine, "127.0.0.1", true},
		"same network":    {genuine, "127.0.0.9", true},
		"another network": {genuine, "10.1.0.1", false},
		"refused as well": {refusing(t), "127.0.0.1", false},
		"another job":     {startRank(t, 1, otherJob).addresses[0], "127.0.0.1", false},
	} {
		if got := withThirdRank(a, 1, tc.thirdRank).connector.thirdRankAnswers(t.Context(), 2, netip.MustParseAddr(tc.refused)); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
