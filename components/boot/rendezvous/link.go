package rendezvous

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"

	"github.com/mica-mpi/mica/framework/btl/sockets"
)

// link is what waits to be sent to a peer. Sending never blocks, so a peer that is
// stopped holds up no other.
type link struct {
	peer   int
	queued signal

	mu    sync.Mutex
	queue []message
	// kept is the last of sendAndKeep's messages, which a reset may have lost.
	kept []message
}

// maxKept is how many steps can be on their way to one peer: the second half of a
// barrier, and the first of the next.
const maxKept = 2

func newLink(peer int) *link { return &link{peer: peer, queued: newSignal()} }

func (l *link) send(m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, m)
	l.queued.raise()
}

// sendAndKeep also sends m on the next connection, so it may arrive twice.
func (l *link) sendAndKeep(m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, m)
	l.kept = append(l.kept[max(len(l.kept)-(maxKept-1), 0):], m)
	l.queued.raise()
}

// restart makes the queue that of a new connection. The news goes last, since the peer
// reads nothing after a goodbye.
func (l *link) restart(news []message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = slices.Concat(l.kept, news)
	l.queued.raise()
}

// carry moves messages both ways until receive reports the peer's last one, and then
// returns nil. It closes conn.
func (l *link) carry(ctx context.Context, conn *tls.Conn, maxPayloadBytes int, receive func(message) (last bool)) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer sockets.Hold(ctx, conn.NetConn())()
	written := make(chan error)
	go func() { written <- l.write(ctx, conn) }()
	for {
		var m message
		if m, err = readMessage(conn, maxPayloadBytes); err != nil || receive(m) {
			break
		}
	}
	cancel()
	// The kernel gives a connection's error to one call only. If that was a write, the
	// read saw an end of file, although the peer never closed.
	if writeErr := <-written; err != nil && writeErr != nil && !errors.Is(writeErr, net.ErrClosed) && !errors.Is(writeErr, syscall.EPIPE) {
		return writeErr
	}
	return err
}

func (l *link) write(ctx context.Context, conn *tls.Conn) error {
	for {
		select {
		case <-l.queued:
		case <-ctx.Done():
			return nil
		}
		l.mu.Lock()
		batch := l.queue
		l.queue = nil
		l.mu.Unlock()
		for _, m := range batch {
			if err := writeMessage(conn, m); err != nil {
				return err
			}
		}
	}
}
