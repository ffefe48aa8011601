package tcp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type connectorConfig struct {
	identity
	options
	local    []localAddress
	sameNode func(peer int) bool
	logger   *slog.Logger
	// witness returns a third rank, on peer's node if possible and never on this
	// one, and where it listens. With no such rank there are no addresses.
	witness func(peer int) (rank int, addresses []netip.AddrPort)
	// settled is told, once for each peer and on any goroutine, of the
	// connection or of why there will be none.
	settled func(outcome)
}

// outcome is a connected socket, which its receiver must close, or an error.
type outcome struct {
	peer   int
	socket socket
	remote bool // on another node
	err    error
}

// connector makes the connections. Its methods are safe for concurrent use.
type connector struct {
	connectorConfig
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	lobby   lobby

	mu      sync.Mutex
	claimed map[int]bool
	dialing map[int]context.CancelFunc
}

func newConnector(config connectorConfig) *connector {
	c := &connector{connectorConfig: config, claimed: map[int]bool{}, dialing: map[int]context.CancelFunc{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.lobby.vacancy = make(chan struct{}, 1)
	return c
}

// spawn runs f on a goroutine that close waits for, unless close has begun.
func (c *connector) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	c.workers.Go(f)
	return true
}

func (c *connector) close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.workers.Wait()
}

// claim reports whether the caller is the first, and so the one, to settle peer.
func (c *connector) claim(peer int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := !c.claimed[peer]
	c.claimed[peer] = true
	return first
}

// offer makes conn, whose ends have proved themselves, the pair's connection if
// there is none yet. The caller still closes conn.
func (c *connector) offer(conn net.Conn, peer int) error {
	claimed, err := c.agree(conn, peer, func() bool { return c.claim(peer) })
	if !claimed {
		return err
	}
	result := outcome{peer: peer, remote: !c.sameNode(peer), err: err}
	if err == nil {
		result.socket, result.err = detach(conn.(*net.TCPConn))
		c.logger.Info("connected", "peer", peer, "local", conn.LocalAddr(), "remote", conn.RemoteAddr())
	}
	c.settled(result)

	c.mu.Lock()
	defer c.mu.Unlock()
	if stop := c.dialing[peer]; stop != nil {
		stop()
	}
	return nil
}

// detach returns a descriptor for conn's socket that Go's poller does not know,
// and that outlives conn.
func detach(conn syscall.Conn) (socket, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return noSocket, err
	}
	var fd int
	var dupErr error
	err = raw.Control(func(original uintptr) { fd, dupErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return socket(fd), errors.Join(err, dupErr)
}

// hold returns the function that closes conn, and calls it when ctx ends, which
// interrupts whatever is waiting on conn.
func hold(ctx context.Context, conn io.Closer) (release func()) {
	closeOnce := sync.OnceFunc(func() { _ = conn.Close() })
	stop := context.AfterFunc(ctx, closeOnce)
	return func() {
		stop()
		closeOnce()
	}
}

// pause waits for d, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
