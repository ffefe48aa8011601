package tcp

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	maxPending = 128
	// pendingGrace is how long a client stays in a full set. A peer needs one round
	// trip, and dials again if it is dropped.
	pendingGrace = 50 * time.Millisecond
)

// pendingSet bounds the clients that are not yet authenticated. When it is full
// the oldest is dropped, so silent clients cannot keep a peer out.
type pendingSet struct {
	removed chan struct{}

	mu      sync.Mutex
	clients []pendingClient // oldest first
}

type pendingClient struct {
	conn  net.Conn
	since time.Time
}

// add waits until conn is in the set or ctx ends.
func (s *pendingSet) add(ctx context.Context, conn net.Conn) {
	for wait := s.tryAdd(conn); wait > 0; wait = s.tryAdd(conn) {
		select {
		case <-s.removed:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// tryAdd returns 0 if it added conn, or else how long until it can.
func (s *pendingSet) tryAdd(conn net.Conn) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.clients) == maxPending {
		if wait := pendingGrace - time.Since(s.clients[0].since); wait > 0 {
			return wait
		}
		_ = s.clients[0].conn.Close()
		s.clients = slices.Delete(s.clients, 0, 1)
	}
	s.clients = append(s.clients, pendingClient{conn: conn, since: time.Now()})
	return 0
}

func (s *pendingSet) remove(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = slices.DeleteFunc(s.clients, func(c pendingClient) bool { return c.conn == conn })
	select {
	case s.removed <- struct{}{}:
	default:
	}
}
