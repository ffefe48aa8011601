package rendezvous

import (
	"container/list"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/secretconn"
)

const (
	// admitTimeout is how long a client has to prove the secret and say hello.
	admitTimeout = 10 * time.Second
	// maxUnauthenticated is how many clients may be doing so at once, beyond the ranks expected.
	maxUnauthenticated = 128
)

// admitter admits the clients of a listener that prove the secret. When too many are trying,
// the oldest is dropped, so silent clients cannot keep a rank out.
type admitter struct {
	*settings
	purpose  string
	expected int // how many ranks may call at once
	// admitted runs on the client's own goroutine, and the connection closes when it returns.
	admitted func(*tls.Conn, *hello)

	wrongSecrets atomic.Int64

	mu      sync.Mutex
	pending list.List // of net.Conn, oldest first
}

// open takes over listener.
func (a *admitter) open(t *tasks, listener net.Listener) {
	acceptor := sockets.Acceptor{Rank: a.rank, Logger: a.logger, Refuse: func(net.Conn, error) {}} // a rank calls again
	acceptor.Admit = func(conn net.Conn) {
		dequeue := a.enqueue(conn)
		t.Go(func() {
			defer sockets.Hold(t.ctx, conn)()
			secured, h, err := a.authenticate(conn)
			if dequeue(); err == nil {
				a.admitted(secured, h)
				return
			}
			if errors.Is(err, secretconn.ErrWrongSecret) {
				a.wrongSecrets.Add(1)
			}
			a.logger.Debug("dropped a client", "from", conn.RemoteAddr(), "error", err)
		})
	}
	t.Go(acceptor.Start(t.ctx, listener))
}

func (a *admitter) enqueue(conn net.Conn) (dequeue func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pending.Len() == a.expected+maxUnauthenticated {
		// A deadline, unlike Close, does no harm to a client that has just got through.
		_ = a.pending.Remove(a.pending.Front()).(net.Conn).SetDeadline(time.Now())
	}
	_ = conn.SetDeadline(time.Now().Add(admitTimeout))
	entry := a.pending.PushBack(conn)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pending.Remove(entry)
		_ = conn.SetDeadline(time.Time{})
	}
}

func (a *admitter) authenticate(conn net.Conn) (*tls.Conn, *hello, error) {
	secured, err := secretconn.Server(conn, a.secret, a.purpose)
	if err != nil {
		return nil, nil, err
	}
	m, err := readMessage(secured, 0)
	if err == nil && m.Hello == nil {
		err = fmt.Errorf("%w: no hello", errMalformed)
	}
	return secured, m.Hello, err
}
