package tcp

import (
	"log/slog"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testRanks = 8

// rank is a connector and a transport. The test's goroutine plays the engine.
type rank struct {
	recorder
	connector *connector
	transport *transport
	addresses []netip.AddrPort
	close     func()
}

func startRank(t *testing.T, number int, changes ...func(*connectorConfig)) *rank {
	t.Helper()
	r := new(rank)
	r.transport = newTransport(r, func() {}, time.Minute)
	config := connectorConfig{
		identity:  identity{rank: number, size: testRanks, secret: []byte("the job's secret")},
		options:   options{portsV4: anyPort, portsV6: anyPort, peerTimeout: time.Minute, admitTimeout: time.Minute, refusalTimeout: time.Hour},
		local:     loopback,
		sameNode:  func(int) bool { return false },
		logger:    slog.New(slog.DiscardHandler),
		thirdRank: func(int) (int, []netip.AddrPort) { return -1, nil },
		settled:   r.transport.settle,
	}
	for _, change := range changes {
		change(&config)
	}
	r.connector = newConnector(config)
	r.close = sync.OnceFunc(func() {
		r.connector.close()
		r.transport.close()
	})
	t.Cleanup(r.close)
	var err error
	if r.addresses, err = r.connector.listen(); err != nil {
		t.Fatal(err)
	}
	return r
}

// dial looks for peer at the decoys first.
func (r *rank) dial(peer *rank, decoys ...netip.AddrPort) {
	r.connector.connect(peer.connector.rank, append(decoys, peer.addresses...))
}

func (r *rank) to(peer *rank) *link { return r.transport.link(peer.connector.rank) }

func pollUntil(t *testing.T, what string, done func() bool, ranks ...*rank) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
		worked := false
		for _, r := range ranks {
			worked = r.transport.poll() || worked
		}
		if runtime.Gosched(); !worked {
			time.Sleep(50 * time.Microsecond)
		}
	}
}

// convey sends frames, which name their sender, and checks that they arrive.
func convey(t *testing.T, from, to *rank, frames []frame) {
	t.Helper()
	to.frames = nil
	for i, f := range frames {
		pollUntil(t, "a frame is taken", func() bool { return from.to(to).Send(&f.header, f.payload, i%5 > 0) }, from, to)
	}
	pollUntil(t, "the frames arrive", func() bool { return len(to.frames) == len(frames) }, from, to)
	for i, f := range frames {
		if !sameFrame(to.frames[i], f) {
			t.Fatalf("frame %d, of %d bytes, arrived changed", i, len(f.payload))
		}
	}
}

func exchangeFrames(t *testing.T, a, b *rank) {
	t.Helper()
	convey(t, a, b, []frame{{peer: a.connector.rank, payload: []byte("there")}})
	convey(t, b, a, []frame{{peer: b.connector.rank, payload: []byte("and back")}})
}

// server listens on loopback, and has serve deal with each client in turn.
func server(t *testing.T, serve func(net.Conn)) netip.AddrPort {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var worker sync.WaitGroup
	worker.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			defer conn.Close()
		}
	})
	t.Cleanup(func() {
		listener.Close()
		worker.Wait()
	})
	return listener.Addr().(*net.TCPAddr).AddrPort()
}

func client(t *testing.T, address netip.AddrPort) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(30 * time.Second)); err != nil {
		t.Fatal(err)
	}
	return conn
}

// refusing returns an address where nothing listens. Its port belongs to a
// client socket, so that nothing else can take it meanwhile.
func refusing(t *testing.T) netip.AddrPort {
	t.Helper()
	return client(t, server(t, func(net.Conn) {})).LocalAddr().(*net.TCPAddr).AddrPort()
}
