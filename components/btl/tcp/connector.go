package tcp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/mica-mpi/mica/errs"
)

type connectorConfig struct {
	identity
	options
	local    []localAddress
	sameNode func(peer int) bool
	logger   *slog.Logger
	// thirdRank returns a third rank, on peer's node if possible and never on this
	// one, and where it listens. With no such rank there are no addresses.
	thirdRank func(peer int) (rank int, addresses []netip.AddrPort)
	// settled is called once for each peer, on any goroutine, with the
	// connection or the reason that there will be none.
	settled func(outcome)
}

// outcome is a connected socket, whose closer its receiver must call, or an error.
type outcome struct {
	peer   int
	socket socket
	closer io.Closer
	tls    *tlsStream // nil without TLS
	remote bool       // on another node
	err    error
}

// connector makes the connections. Its methods are safe for concurrent use.
type connector struct {
	connectorConfig
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	pending pendingSet
	reached sync.Map // by netip.Addr: see ended.go

	mu      sync.Mutex
	claimed map[int]bool
	dialing map[int]context.CancelFunc
}

func newConnector(config connectorConfig) *connector {
	c := &connector{connectorConfig: config, claimed: map[int]bool{}, dialing: map[int]context.CancelFunc{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.pending.removed = make(chan struct{}, 1)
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

// claim returns true once for each peer. That caller must report the peer's outcome.
func (c *connector) claim(peer int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := !c.claimed[peer]
	c.claimed[peer] = true
	return first
}

// offer makes conn, which is authenticated, the pair's connection if
// there is none yet. Role is this rank's. The caller still closes conn.
func (c *connector) offer(conn *connection, peer int, role byte) error {
	var stream io.ReadWriter = conn
	var secured *tlsStream
	if c.tlsKey != nil {
		var err error
		if secured, err = c.secure(conn, peer, role); errors.Is(err, errs.ErrArg) && c.claim(peer) {
			c.settle(outcome{peer: peer, err: err})
			return nil
		} else if err != nil {
			return err
		}
		stream = secured.conn
	}
	claimed, err := c.agree(stream, peer, func() bool { return c.claim(peer) })
	if !claimed {
		return err
	}
	result := outcome{peer: peer, tls: secured, remote: !c.sameNode(peer), err: err}
	if err == nil {
		c.noteReached(conn)
		result.socket, result.closer, result.err = conn.detach()
		c.logger.Info("connected", "peer", peer, "local", conn.LocalAddr(), "remote", conn.RemoteAddr(), "tls", secured != nil)
	}
	c.settle(result)
	return nil
}

// settle reports the outcome for a peer that the caller has claimed, and stops dialing it.
func (c *connector) settle(result outcome) {
	c.settled(result)
	c.mu.Lock()
	defer c.mu.Unlock()
	if stop := c.dialing[result.peer]; stop != nil {
		stop()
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
