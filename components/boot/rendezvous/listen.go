package rendezvous

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/secretconn"
)

const (
	// admitTimeout is how long a client has to prove the secret and say hello.
	admitTimeout = 10 * time.Second
	// maxStrangers is how many clients may be at that, beyond the ranks expected.
	maxStrangers = 128
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// listen opens a port on every address, unless the job is confined to a loopback one.
// Rank 0's name may not resolve yet, or may not be an address of its own.
func (s *settings) listen(port int) (net.Listener, error) {
	host := ""
	if address, err := netip.ParseAddr(s.host); err == nil && address.IsLoopback() {
		host = s.host
	}
	config := net.ListenConfig{KeepAliveConfig: sockets.KeepAlive(s.peerTimeout)}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
}

func (s *settings) listenForLinks() (net.Listener, error) {
	for port := s.linkPort; ; port++ {
		listener, err := s.listen(port)
		if err == nil {
			return listener, nil
		}
		if port == 0 || port == math.MaxUint16 || !errors.Is(err, syscall.EADDRINUSE) {
			return nil, fmt.Errorf("cannot listen for other ranks (boot_rendezvous_link_port_min is %d): %w", s.linkPort, err)
		}
	}
}

func (s *settings) dial(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout, KeepAliveConfig: sockets.KeepAlive(s.peerTimeout)}
	return dialer.DialContext(ctx, "tcp", address)
}

func addrPort(address net.Addr) netip.AddrPort {
	a := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(a.Addr().Unmap(), a.Port())
}

// gate admits the clients of a listener that prove the secret. When too many are at it
// the oldest is dropped, so silent clients cannot keep a rank out.
type gate struct {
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
func (g *gate) open(t *tasks, listener net.Listener) {
	acceptor := sockets.Acceptor{Rank: g.rank, Logger: g.logger, Refuse: func(net.Conn, error) {}} // a rank calls again
	acceptor.Admit = func(conn net.Conn) {
		dequeue := g.enqueue(conn)
		t.Go(func() {
			defer sockets.Hold(t.ctx, conn)()
			secured, h, err := g.authenticate(conn)
			if dequeue(); err == nil {
				g.admitted(secured, h)
				return
			}
			if errors.Is(err, secretconn.ErrWrongSecret) {
				g.wrongSecrets.Add(1)
			}
			g.logger.Debug("dropped a client", "from", conn.RemoteAddr(), "error", err)
		})
	}
	t.Go(acceptor.Start(t.ctx, listener))
}

func (g *gate) enqueue(conn net.Conn) (dequeue func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pending.Len() == g.expected+maxStrangers {
		// A deadline, unlike Close, does no harm to a client that has just got through.
		_ = g.pending.Remove(g.pending.Front()).(net.Conn).SetDeadline(time.Now())
	}
	_ = conn.SetDeadline(time.Now().Add(admitTimeout))
	entry := g.pending.PushBack(conn)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.pending.Remove(entry)
		_ = conn.SetDeadline(time.Time{})
	}
}

func (g *gate) authenticate(conn net.Conn) (*tls.Conn, *hello, error) {
	secured, err := secretconn.Server(conn, g.secret, g.purpose)
	if err != nil {
		return nil, nil, err
	}
	m, err := readMessage(secured, 0)
	if err == nil && m.Hello == nil {
		err = fmt.Errorf("%w: no hello", errMalformed)
	}
	return secured, m.Hello, err
}
