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

// withWitness also makes the other ranks neighbors on the network of one at 127.0.0.2.
func withWitness(r *rank, witness int, addresses ...netip.AddrPort) *rank {
	r.connector.local = []localAddress{{"lo", netip.MustParsePrefix("127.0.0.2/8")}}
	r.connector.witness = func(int) (int, []netip.AddrPort) { return witness, addresses }
	return r
}

func TestWitnessedRefusalEndsTheSearch(t *testing.T) {
	witness := startRank(t, 1)
	a := withWitness(startRank(t, 0), 1, witness.addresses...)
	a.connector.connect(2, []netip.AddrPort{silent(t), refusing(t)})
	pollUntil(t, "the failure is reported", func() bool { return a.failures[2] != nil }, a, witness)
	if got := a.failures[2].Error(); !strings.Contains(got, "connection refused") || !strings.Contains(got, "no answer from the host") {
		t.Errorf("the cause is %q", got)
	}
	witness.dial(a)
	greetEachOther(t, a, witness)
}

func TestOnlyARankOnThatNetworkIsAWitness(t *testing.T) {
	a, genuine := startRank(t, 0), startRank(t, 1).addresses[0]
	for name, tc := range map[string]struct {
		witness netip.AddrPort
		refused string
		want    bool
	}{
		"same host":       {genuine, "127.0.0.1", true},
		"same network":    {genuine, "127.0.0.9", true},
		"another network": {genuine, "10.1.0.1", false},
		"refused as well": {refusing(t), "127.0.0.1", false},
		"another job":     {startRank(t, 1, otherJob).addresses[0], "127.0.0.1", false},
	} {
		if got := withWitness(a, 1, tc.witness).connector.witnessAnswers(t.Context(), 2, netip.MustParseAddr(tc.refused)); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
