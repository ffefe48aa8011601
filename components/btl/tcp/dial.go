package tcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
)

const (
	// addressDelay is how long an address is tried before the next is tried as well.
	addressDelay = 25 * time.Millisecond
	// failureDelay is how long after a failed dial the peer's own connection, which
	// may hold its last frames, can still be taken.
	failureDelay = 50 * time.Millisecond
	// redials is how often a listener that hangs up is dialed again: 10 s in all.
	redials = 16
)

// preference ranks a peer's addresses, the likeliest first.
type preference int

const (
	sharedNetwork preference = iota
	routed
	duplicateOfLocal // on another node, as docker0's is: it leads back to this host
)

type candidate struct {
	address    netip.AddrPort
	preference preference
}

func rankCandidates(addresses []netip.AddrPort, local []localAddress, sameNode bool) []candidate {
	var candidates []candidate
	for _, a := range addresses {
		if needsZone(a.Addr()) {
			candidates = append(candidates, throughEachInterface(a, local)...)
			continue
		}
		c := candidate{address: a, preference: routed}
		for _, l := range local {
			if l.prefix.Addr() == a.Addr() && !sameNode {
				c.preference = duplicateOfLocal
				break
			}
			if l.prefix.Contains(a.Addr()) {
				c.preference = sharedNetwork
			}
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.preference, b.preference) })
	return candidates
}

func throughEachInterface(a netip.AddrPort, local []localAddress) []candidate {
	var candidates []candidate
	for _, l := range local {
		c := candidate{address: netip.AddrPortFrom(l.scope(a.Addr()), a.Port()), preference: routed}
		if !slices.Contains(candidates, c) {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// connect starts dialing peer's addresses, unless it already has an outcome.
func (c *connector) connect(peer int, addresses []netip.AddrPort) {
	c.spawn(func() {
		ctx, stop := context.WithCancel(c.ctx)
		defer stop()
		c.mu.Lock()
		settled := c.claimed[peer]
		c.dialing[peer] = stop
		c.mu.Unlock()
		if settled {
			return
		}
		err := c.tryAll(ctx, peer, rankCandidates(addresses, c.local, c.sameNode(peer)))
		if pause(ctx, failureDelay) && c.claim(peer) {
			c.settled(outcome{peer: peer, err: err})
		}
	})
}

// tryAll tries all candidates until ctx ends, which a connection with peer makes
// it do. Otherwise it returns what went wrong at each.
func (c *connector) tryAll(ctx context.Context, peer int, candidates []candidate) error {
	if c.connectTimeout > 0 && !c.sameNode(peer) {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, c.connectTimeout)
		defer stop()
	}
	hostCtx, giveUp := context.WithCancel(ctx)
	defer giveUp()

	failures := make([]error, len(candidates))
	var tries sync.WaitGroup
	for i, candidate := range candidates {
		finished := make(chan struct{})
		tries.Go(func() {
			defer close(finished)
			err := c.tryAddress(ctx, hostCtx, peer, candidate.address)
			if errors.Is(err, syscall.ECONNREFUSED) && candidate.preference != duplicateOfLocal {
				c.spawn(func() {
					c.confirmRefusal(hostCtx, peer, candidate.address.Addr())
					giveUp()
				})
			}
			failures[i] = err
		})
		select {
		case <-finished:
		case <-time.After(addressDelay):
		}
	}
	tries.Wait()
	texts := make([]string, len(failures))
	for i, err := range failures {
		if shortage := sockets.Shortage(c.rank, err); shortage != nil {
			return shortage
		}
		texts[i] = fmt.Sprintf("%s: %v", candidates[i].address, err)
	}
	return fmt.Errorf("cannot connect over tcp (%s)", strings.Join(texts, "; "))
}

// tryAddress tries one address. hostCtx bounds the wait for its host, and ctx the
// wait for the process.
func (c *connector) tryAddress(ctx, hostCtx context.Context, peer int, address netip.AddrPort) error {
	for try, backoff := 0, 10*time.Millisecond; ; try, backoff = try+1, min(2*backoff, time.Second) {
		conn, err := c.dial(hostCtx, peer, address)
		if err != nil {
			return err
		}
		err = c.handshake(ctx, conn, peer)
		if err == nil || errors.Is(err, errUnauthenticated) || errors.Is(err, syscall.ETIMEDOUT) || try == redials {
			return err
		}
		if !pause(ctx, backoff) {
			return fmt.Errorf("connected, but no answer within btl_tcp_connect_timeout=%v", c.connectTimeout)
		}
	}
}

var errNoAnswer = errors.New("no answer from the host")

// dial connects to address, retrying temporary failures. Its error is the last
// errno, or errNoAnswer.
func (c *connector) dial(ctx context.Context, peer int, address netip.AddrPort) (*connection, error) {
	// On this node, silence can only mean that the peer's queue of connections is full.
	silenceTimeout := c.peerTimeout
	if c.sameNode(peer) {
		silenceTimeout = cmp.Or(c.connectTimeout, math.MaxInt64)
	}
	dialer := net.Dialer{Timeout: c.peerTimeout, Control: c.control, KeepAliveConfig: c.keepAlive()}
	var conn net.Conn
	var failure error
	try := func() (err error) {
		conn, err = dialer.DialContext(ctx, "tcp", address.String())
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			failure = errno
		} else if failure == nil || ctx.Err() == nil {
			failure = errNoAnswer
		}
		return err
	}
	const redialDelay = 100 * time.Millisecond
	for start := time.Now(); sockets.Retry(ctx, c.peerTimeout, try) != nil; {
		var timeout time.Duration
		switch {
		case errors.Is(failure, errNoAnswer), errors.Is(failure, syscall.ETIMEDOUT):
			timeout = silenceTimeout
		case slices.Contains(routeErrors, failure):
			timeout = min(c.routeTimeout, cmp.Or(c.peerTimeout, c.routeTimeout))
		}
		if time.Since(start) >= timeout || !pause(ctx, redialDelay) {
			return nil, failure
		}
	}
	return newConnection(conn), nil
}

// routeErrors clear when a link comes up or a queue drains, but more often are final.
var routeErrors = []error{syscall.ENETUNREACH, syscall.EHOSTUNREACH, syscall.ENETDOWN, syscall.EHOSTDOWN, syscall.ECONNRESET}

func (c *connector) handshake(ctx context.Context, conn *connection, peer int) error {
	defer sockets.Hold(ctx, conn)()
	if c.peerTimeout > 0 {
		slow := time.AfterFunc(c.peerTimeout, func() {
			c.logger.Warn("still waiting for a peer to answer; is it stopped?", "peer", peer, "address", conn.RemoteAddr())
		})
		defer slow.Stop()
	}
	if err := c.authenticateAsDialer(conn, peer); err != nil {
		return err
	}
	return c.offer(conn, peer, roleDialer)
}
