package tcp

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	lobbySeats = 128
	// lobbyStay is how long a client keeps its seat when others want it. A peer
	// needs one round trip, and dials again if it is thrown out.
	lobbyStay = 50 * time.Millisecond
)

// lobby bounds the clients that have yet to prove themselves. When it is full
// the oldest goes, so silent clients cannot keep a peer out.
type lobby struct {
	vacancy chan struct{}

	mu     sync.Mutex
	guests []guest // oldest first
}

type guest struct {
	conn  net.Conn
	since time.Time
}

// enter waits until conn has a seat or ctx ends.
func (l *lobby) enter(ctx context.Context, conn net.Conn) {
	for wait := l.seat(conn); wait > 0; wait = l.seat(conn) {
		select {
		case <-l.vacancy:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// seat returns 0 if it seated conn, or else how long until it can.
func (l *lobby) seat(conn net.Conn) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.guests) == lobbySeats {
		if wait := lobbyStay - time.Since(l.guests[0].since); wait > 0 {
			return wait
		}
		_ = l.guests[0].conn.Close()
		l.guests = slices.Delete(l.guests, 0, 1)
	}
	l.guests = append(l.guests, guest{conn: conn, since: time.Now()})
	return 0
}

func (l *lobby) leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guests = slices.DeleteFunc(l.guests, func(g guest) bool { return g.conn == conn })
	select {
	case l.vacancy <- struct{}{}:
	default:
	}
}
