package tcp

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/errs"
)

func otherJob(c *connectorConfig) { c.secret = []byte("another secret") }

func TestSimultaneousConnects(t *testing.T) { inBothModes(t, testSimultaneousConnects) }

func testSimultaneousConnects(t *testing.T, mode func(*connectorConfig)) {
	for range 50 {
		a, b := startRank(t, 0, mode), startRank(t, 1, mode)
		a.dial(b, b.addresses...)
		b.dial(a, a.addresses...)
		exchangeFrames(t, a, b)
		a.connector.close()
		b.connector.close()
		exchangeFrames(t, a, b)
		if len(a.transport.live) != 1 || len(b.transport.live) != 1 || a.failures != nil || b.failures != nil {
			t.Fatalf("%d and %d connections; failures %v and %v", len(a.transport.live), len(b.transport.live), a.failures, b.failures)
		}
		a.close()
		b.close()
	}
}

func TestDecoysAreSkipped(t *testing.T) { inBothModes(t, testDecoysAreSkipped) }

func testDecoysAreSkipped(t *testing.T, mode func(*connectorConfig)) {
	a, b := startRank(t, 1, mode), startRank(t, 0, mode)
	wrongRank, wrongJob := startRank(t, 2, mode), startRank(t, 0, mode, otherJob)
	a.dial(b, refusing(t), wrongRank.addresses[0], wrongJob.addresses[0], a.addresses[0],
		server(t, func(net.Conn) {}),
		server(t, func(conn net.Conn) { conn.Close() }),
		server(t, func(conn net.Conn) { _, _ = conn.Write(make([]byte, 200)) }))
	exchangeFrames(t, a, b)
	for _, decoy := range []*rank{wrongRank, wrongJob} {
		if decoy.transport.poll() {
			t.Errorf("a decoy was disturbed: links %v", decoy.transport.links)
		}
	}
}

func TestUnreachablePeerIsExplained(t *testing.T) {
	for want, address := range map[string]netip.AddrPort{
		"connection refused":                       refusing(t),
		"another program or rank":                  startRank(t, 1, otherJob).addresses[0],
		"no answer within btl_tcp_connect_timeout": server(t, func(net.Conn) {}),
	} {
		a := startRank(t, 0, func(c *connectorConfig) {
			if strings.Contains(want, "timeout") {
				c.connectTimeout = 500 * time.Millisecond
			}
		})
		a.connector.connect(1, []netip.AddrPort{address})
		pollUntil(t, "the failure is reported", func() bool { return a.failures[1] != nil }, a)
		if got := a.failures[1].Error(); !strings.Contains(got, want) || !strings.Contains(got, address.String()) {
			t.Errorf("the cause is %q, want %q at %s", got, want, address)
		}
	}
}

func expectHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the client was not dropped")
	}
}

// tap records what is written to a connection.
type tap struct {
	io.ReadWriter
	written bytes.Buffer
}

func (t *tap) Write(p []byte) (int, error) {
	t.written.Write(p)
	return t.ReadWriter.Write(p)
}

func TestUnauthenticatedClientsAreDropped(t *testing.T) {
	a, b := startRank(t, 0), startRank(t, 1)
	overheard := &tap{ReadWriter: client(t, a.addresses[0])}
	if err := b.connector.authenticateAsDialer(overheard, 0); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(overheard.written.Bytes(), b.connector.secret) {
		t.Error("the secret was sent")
	}
	for _, words := range [][]byte{
		bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 10),
		append([]byte(magic), make([]byte, 200)...),
		append(overheard.written.Bytes(), ready),
	} {
		conn := client(t, a.addresses[0])
		if _, err := conn.Write(words); err != nil {
			t.Fatal(err)
		}
		expectHangUp(t, conn)
	}
	for _, impossible := range []int{0, testRanks, -1} {
		conn := client(t, a.addresses[0])
		if err := (identity{rank: impossible, secret: b.connector.secret}).authenticateAsDialer(conn, 0); err != nil {
			t.Fatal(err)
		}
		expectHangUp(t, conn)
	}
	if a.transport.poll() {
		t.Fatalf("an unauthenticated client was taken for a peer: links %v", a.transport.links)
	}
	b.dial(a)
	exchangeFrames(t, a, b)
}

func TestSilentClientTimesOut(t *testing.T) {
	a := startRank(t, 0, func(c *connectorConfig) { c.admitTimeout = 20 * time.Millisecond })
	expectHangUp(t, client(t, a.addresses[0]))
}

func TestSilentCrowdDoesNotKeepPeersOut(t *testing.T) {
	a, b := startRank(t, 0), startRank(t, 1)
	crowd := make([]net.Conn, maxPending+20)
	for i := range crowd {
		crowd[i] = client(t, a.addresses[0])
	}
	b.dial(a)
	exchangeFrames(t, a, b)
	for _, conn := range crowd[:20] {
		expectHangUp(t, conn)
	}
}

func TestPeerThatWasThrownOutDialsAgain(t *testing.T) {
	a, b := startRank(t, 0), startRank(t, 1)
	tries := 0
	address := server(t, func(conn net.Conn) {
		if tries++; tries < 3 {
			conn.Close()
			return
		}
		b.connector.admit(newConnection(conn))
	})
	a.connector.connect(1, []netip.AddrPort{address})
	exchangeFrames(t, a, b)
}

func TestIPv6(t *testing.T) {
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this host has no IPv6 loopback")
	}
	probe.Close()
	connectedPair(t, func(c *connectorConfig) {
		c.local = []localAddress{{device: "lo", prefix: netip.MustParsePrefix("::1/128")}}
	})
}

func TestPortRange(t *testing.T) {
	taken := int(server(t, func(net.Conn) {}).Port())
	wide := portRange{first: taken - 20, count: 21}
	a := startRank(t, 20, func(c *connectorConfig) { c.portsV4 = wide })
	if port := int(a.addresses[0].Port()); port < wide.first || port >= taken {
		t.Errorf("listening on port %d, want one in [%d, %d)", port, wide.first, taken)
	}

	config := a.connector.connectorConfig
	config.portsV4 = portRange{first: taken, count: 1}
	full := newConnector(config)
	defer full.close()
	if _, err := full.listen(); !errors.Is(err, errs.ErrArg) || !strings.Contains(err.Error(), "btl_tcp_port_range_v4") {
		t.Errorf("a full range gave %v", err)
	}
}
