package tcp

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// silent returns an address that drops every SYN, since its listener's queue is full.
func silent(t *testing.T) netip.AddrPort {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	raw, err := detach(listener)
	if err != nil {
		t.Fatal(err)
	}
	defer raw.close()
	if err := unix.Listen(int(raw), 0); err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	client(t, address)
	return address
}

func TestRefusalOnAProvenNetworkEndsTheSearch(t *testing.T) {
	a, b := startRank(t, 0), startRank(t, 1)
	// The others then count as neighbors on a's network, at an address that a lacks.
	a.connector.local = []localAddress{{"lo", netip.MustParsePrefix("127.0.0.2/8")}}
	dead := refusing(t)
	patient := func(address string) bool {
		return a.connector.graceAfterRefusal(netip.MustParseAddr(address)) == a.connector.longGrace
	}
	if !patient("127.0.0.1") {
		t.Error("a refusal is believed on a network that has carried nothing")
	}
	a.dial(b)
	greetEachOther(t, a, b)
	if patient("127.0.0.9") || !patient("10.1.0.1") {
		t.Errorf("the proven networks are %v", a.connector.proven)
	}

	a.connector.connect(2, []netip.AddrPort{silent(t), dead})
	pollUntil(t, "the failure is reported", func() bool { return a.failures[2] != nil }, a)
	if got := a.failures[2].Error(); !strings.Contains(got, "connection refused") || !strings.Contains(got, "no answer from the host") {
		t.Errorf("the cause is %q", got)
	}
}
