package tcp

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
)

func plain(*connectorConfig)     {}
func withTLS(c *connectorConfig) { c.tlsKey = []byte("the key for TLS") }

func inBothModes(t *testing.T, test func(t *testing.T, mode func(*connectorConfig))) {
	t.Run("plain", func(t *testing.T) { test(t, plain) })
	t.Run("tls", func(t *testing.T) { test(t, withTLS) })
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// dialThrough has r reach peer by a relay, which shows what peer sends to see first.
func (r *rank) dialThrough(t *testing.T, peer *rank, see func(piece []byte)) {
	far := client(t, peer.addresses[0])
	var copies sync.WaitGroup
	t.Cleanup(func() {
		far.Close()
		copies.Wait()
	})
	relay := server(t, func(near net.Conn) {
		copies.Go(func() { _, _ = io.Copy(far, near) })
		copies.Go(func() {
			_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
				see(p)
				return near.Write(p)
			}), far)
		})
	})
	r.connector.connect(peer.connector.rank, []netip.AddrPort{relay})
}

func TestOnlyPlainFramesCanBeReadOnTheWay(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode func(*connectorConfig)) {
		a, b := startRank(t, 0, mode), startRank(t, 1, mode)
		text := []byte("for rank 1 alone")
		var seen atomic.Bool
		b.dialThrough(t, a, func(piece []byte) { seen.Store(seen.Load() || bytes.Contains(piece, text)) })
		convey(t, a, b, []frame{{payload: text}, {payload: bytes.Repeat(text, 10_000)}})
		if want := a.connector.tlsKey == nil; seen.Load() != want {
			t.Errorf("the relay saw the text: %v", !want)
		}
	})
}

func TestAChangedBitFailsThePeerUnderTLS(t *testing.T) {
	a, b := startRank(t, 0, withTLS), startRank(t, 1, withTLS)
	var change atomic.Bool
	b.dialThrough(t, a, func(piece []byte) {
		if change.Load() {
			piece[len(piece)-1] ^= 1
		}
	})
	exchangeFrames(t, a, b)
	change.Store(true)
	b.frames = nil
	pollUntil(t, "a frame is taken", func() bool { return a.to(b).Send(new(btl.Header), make([]byte, 100), false) }, a)
	pollUntil(t, "the failure is reported", func() bool { return b.failures[0] != nil }, a, b)
	if !strings.Contains(b.failures[0].Error(), "changed on the way") || len(b.frames) > 0 {
		t.Errorf("the cause is %q, after %d frames", b.failures[0], len(b.frames))
	}
}

func TestFramesThatArriveWithTheHandshakeAreDelivered(t *testing.T) {
	a, b := startRank(t, 0, withTLS), startRank(t, 1, withTLS)
	// The dialer reads late, and so finds the first frame behind the word to keep.
	conn := newConnection(client(t, a.addresses[0]))
	if err := b.connector.authenticateAsDialer(conn, 0); err != nil {
		t.Fatal(err)
	}
	stream, err := b.connector.secure(conn, 0, roleDialer)
	if err == nil {
		_, err = stream.conn.Write([]byte{ready})
	}
	if err != nil {
		t.Fatal(err)
	}
	pollUntil(t, "a frame is taken", func() bool { return a.to(b).Send(new(btl.Header), []byte("first"), false) }, a)
	time.Sleep(10 * time.Millisecond)
	if word, err := readBytes(stream.conn, 1); err != nil || word[0] != keep {
		t.Fatal(word, err)
	}
	result := outcome{tls: stream}
	result.socket, result.closer, result.err = conn.detach()
	b.transport.settle(result)
	pollUntil(t, "the frame arrives", func() bool { return len(b.frames) == 1 }, b)
}

func TestARefusedFrameDoesNotArriveUnderTLS(t *testing.T) {
	a, b := connectedPair(t, withTLS)
	b.frames = nil
	taken, payload := 0, make([]byte, 5000)
	for a.to(b).Send(new(btl.Header), payload, false) {
		taken++
	}
	pollUntil(t, "the frames arrive", func() bool { return len(b.frames) >= taken }, a, b)
	for range 100 {
		a.transport.poll()
		b.transport.poll()
	}
	if len(b.frames) != taken {
		t.Errorf("%d frames arrived, of %d taken", len(b.frames), taken)
	}
}

func TestRanksThatDisagreeBothSaySo(t *testing.T) {
	for want, modes := range map[string][2]func(*connectorConfig){
		"btl_tcp_tls is true on rank 0 and false on rank 1":  {withTLS, plain},
		"btl_tcp_tls is true on rank 1 and false on rank 0":  {plain, withTLS},
		"ranks 0 and 1 do not have the same MICA_JOB_SECRET": {withTLS, func(c *connectorConfig) { c.tlsKey = []byte("another key") }},
	} {
		for _, dialers := range []string{"a", "b", "ab"} {
			a, b := startRank(t, 0, modes[0]), startRank(t, 1, modes[1])
			if strings.Contains(dialers, "a") {
				a.dial(b, b.addresses...)
			}
			if strings.Contains(dialers, "b") {
				b.dial(a)
			}
			pollUntil(t, "both report it", func() bool { return a.failures[1] != nil && b.failures[0] != nil }, a, b)
			for _, err := range []error{a.failures[1], b.failures[0]} {
				if !errors.Is(err, errs.ErrArg) || !strings.Contains(err.Error(), want) {
					t.Errorf("when %s dials, the cause is %q, want %q", dialers, err, want)
				}
			}
		}
	}
}

func TestAnotherJobCannotFeignDisagreement(t *testing.T) {
	a, b, stranger := startRank(t, 0, withTLS), startRank(t, 1, withTLS), startRank(t, 1, otherJob)
	conn := client(t, a.addresses[0])
	if err := stranger.connector.authenticateAsDialer(conn, 0); !errors.Is(err, errUnauthenticated) {
		t.Fatal(err)
	}
	if _, err := conn.Write(make([]byte, 100)); err != nil {
		t.Fatal(err)
	}
	expectHangUp(t, conn)
	b.dial(a)
	exchangeFrames(t, a, b)
}

func TestAnIdleLinkCostsNothingUnderTLS(t *testing.T) {
	a, b := connectedPair(t, withTLS)
	convey(t, a, b, edgeFrames(0))
	a.connector.close()
	b.connector.close()
	for _, r := range []*rank{a, b} {
		worked := false
		if allocations := testing.AllocsPerRun(100, func() { worked = r.transport.poll() }); worked || allocations > 0 {
			t.Errorf("a poll worked (%v), with %v allocations", worked, allocations)
		}
		if held := r.transport.live[0].tls.records.out; held != nil {
			t.Errorf("the link holds a buffer of %d bytes", cap(held))
		}
	}
}
