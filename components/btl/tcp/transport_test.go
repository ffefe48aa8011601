package tcp

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/btl"
)

func connectedPair(t *testing.T, changes ...func(*connectorConfig)) (a, b *rank) {
	t.Helper()
	a, b = startRank(t, 0, changes...), startRank(t, 1, changes...)
	a.dial(b)
	exchangeFrames(t, a, b)
	return a, b
}

func TestShortWritesResume(t *testing.T) { inBothModes(t, testShortWritesResume) }

func testShortWritesResume(t *testing.T, mode func(*connectorConfig)) {
	const small = 48 << 10
	a, b := connectedPair(t, mode, func(c *connectorConfig) { c.sendBufferBytes = small })
	for _, l := range []*link{a.to(b), b.to(a)} {
		if got, err := unix.GetsockoptInt(int(l.socket), unix.SOL_SOCKET, unix.SO_SNDBUF); err != nil || got < small || got > 2*small {
			t.Errorf("the send buffer has %d bytes (%v), want %d or the double of it", got, err, small)
		}
	}
	convey(t, a, b, edgeFrames(0))
	convey(t, b, a, edgeFrames(1))
}

func TestFullSocketIsWatchedForRoom(t *testing.T) { inBothModes(t, testFullSocketIsWatchedForRoom) }

func testFullSocketIsWatchedForRoom(t *testing.T, mode func(*connectorConfig)) {
	a, b := connectedPair(t, mode)
	watchedForRoom := func() (watched bool) {
		a.transport.arm(func(_ int, writable bool) { watched = writable })
		return watched
	}
	b.frames = nil
	var header btl.Header
	payload := make([]byte, 700)
	for a.to(b).Send(&header, payload, false) {
		header[0]++
	}
	if !watchedForRoom() {
		t.Error("a link that refused a frame would sleep for ever")
	}
	pollUntil(t, "there is room", func() bool { return a.to(b).Send(&header, payload, false) }, a, b)
	pollUntil(t, "all has arrived", func() bool { return len(b.frames) == int(header[0])+1 }, a, b)
	for i, f := range b.frames {
		if f.header[0] != uint64(i) {
			t.Fatalf("frame %d came in place %d", f.header[0], i)
		}
	}
	if watchedForRoom() {
		t.Error("an idle link would never sleep")
	}
}

func TestFramesPrecedeTheFailure(t *testing.T) { inBothModes(t, testFramesPrecedeTheFailure) }

func testFramesPrecedeTheFailure(t *testing.T, mode func(*connectorConfig)) {
	for _, sendsMeanwhile := range []bool{false, true} {
		a, b := connectedPair(t, mode)
		b.frames = nil
		want := edgeFrames(0)[:9]
		for _, f := range want {
			pollUntil(t, "a frame is taken", func() bool { return a.to(b).Send(&f.header, f.payload, true) }, a)
		}
		a.close()
		if sendsMeanwhile {
			pollUntil(t, "a send fails", func() bool { return !b.to(a).Send(new(btl.Header), nil, false) })
		}
		pollUntil(t, "the failure is reported", func() bool { return b.failures[0] != nil }, b)
		if !slices.EqualFunc(b.frames, want, sameFrame) {
			t.Errorf("%d of %d frames came before the failure", len(b.frames), len(want))
		}
		if !sendsMeanwhile && !errors.Is(b.failures[0], errHungUp) {
			t.Errorf("the cause is %q", b.failures[0])
		}
	}
}

func TestOverlongFrameFailsThePeer(t *testing.T) {
	a, b := connectedPair(t)
	b.frames = nil
	if _, errno := a.to(b).socket.write(appendPrefix(nil, new(btl.Header), maxPayload+1), encode(frame{})); errno != 0 {
		t.Fatal(errno)
	}
	pollUntil(t, "the failure is reported", func() bool { return b.failures[0] != nil }, b)
	if !strings.Contains(b.failures[0].Error(), "1048577 bytes") || len(b.frames) > 0 {
		t.Errorf("the cause is %q, after %d frames", b.failures[0], len(b.frames))
	}
}

func TestPeersComeAndGo(t *testing.T) { inBothModes(t, testPeersComeAndGo) }

func testPeersComeAndGo(t *testing.T, mode func(*connectorConfig)) {
	hub := startRank(t, 3, mode)
	var peers []*rank
	greetAll := func() {
		for _, peer := range peers {
			exchangeFrames(t, hub, peer)
		}
	}
	for _, numbers := range [][]int{{0, 1, 2, 4}, {5, 6, 7}} {
		for _, number := range numbers {
			peers = append(peers, startRank(t, number, mode))
			hub.dial(peers[len(peers)-1])
			greetAll()
		}
		for len(peers) > 1 {
			gone := peers[0]
			peers = peers[1:]
			gone.close()
			pollUntil(t, "the failure is reported", func() bool { return hub.failures[gone.connector.rank] != nil }, hub)
			greetAll()
		}
	}
}

type counter struct {
	recorder
	delivered int
}

func (c *counter) Deliver(int, *btl.Header, []byte) { c.delivered++ }

func TestMessagesAllocateNothing(t *testing.T) {
	a, b := connectedPair(t)
	// Without their connectors, nothing else allocates meanwhile.
	a.connector.close()
	b.connector.close()
	sink := new(counter)
	b.to(a).in.receiver = sink
	link, header, payload := a.to(b), new(btl.Header), make([]byte, 100_000)
	allocations := testing.AllocsPerRun(50, func() {
		for _, length := range [...]int{8, 5000, len(payload)} {
			want := sink.delivered + 1
			for taken := false; sink.delivered < want; b.transport.poll() {
				taken = taken || link.Send(header, payload[:length], true)
				a.transport.poll()
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations for three messages", allocations)
	}
}
