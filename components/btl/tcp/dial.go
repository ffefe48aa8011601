package tcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// headStart is how long an address is tried before the next joins the race.
	headStart = 25 * time.Millisecond
	// lastCall is how long after a failed dial the peer's own connection, which
	// may hold its last frames, can still be taken.
	lastCall = 50 * time.Millisecond
	// redials is how often a listener that hangs up is dialed again: 10 s in all.
	redials = 16
)

// promise ranks a peer's addresses, the likeliest first.
type promise int

const (
	sharedNetwork promise = iota
	routed
	alsoOurs // on another node, as docker0's is: it leads back to this host
)

type candidate struct {
	address netip.AddrPort
	promise promise
}

func rankCandidates(addresses []netip.AddrPort, local []localAddress, sameNode bool) []candidate {
	var candidates []candidate
	for _, a := range addresses {
		if needsZone(a.Addr()) {
			candidates = append(candidates, throughEachInterface(a, local)...)
			continue
		}
		c := candidate{address: a, promise: routed}
		for _, l := range local {
			if l.prefix.Addr() == a.Addr() && !sameNode {
				c.promise = alsoOurs
				break
			}
			if l.prefix.Contains(a.Addr()) {
				c.promise = sharedNetwork
			}
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.promise, b.promise) })
	return candidates
}

func throughEachInterface(a netip.AddrPort, local []localAddress) []candidate {
	var candidates []candidate
	for _, l := range local {
		c := candidate{address: netip.AddrPortFrom(l.scope(a.Addr()), a.Port()), promise: routed}
		if !slices.Contains(candidates, c) {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// connect starts looking for peer at its addresses, unless it is settled.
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
		err := c.race(ctx, peer, rankCandidates(addresses, c.local, c.sameNode(peer)))
		if pause(ctx, lastCall) && c.claim(peer) {
			c.settled(outcome{peer: peer, err: err})
		}
	})
}

// race tries all candidates until ctx ends, which a connection with peer makes
// it do. Otherwise it returns what went wrong at each.
func (c *connector) race(ctx context.Context, peer int, candidates []candidate) error {
	if c.connectTimeout > 0 && !c.sameNode(peer) {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, c.connectTimeout)
		defer stop()
	}
	reaching, giveUp := context.WithCancel(ctx)
	defer giveUp()

	faults := make([]string, len(candidates))
	var runners sync.WaitGroup
	for i, candidate := range candidates {
		finished := make(chan struct{})
		runners.Go(func() {
			defer close(finished)
			err := c.pursue(ctx, reaching, peer, candidate.address)
			if errors.Is(err, syscall.ECONNREFUSED) && candidate.promise != alsoOurs {
				c.spawn(func() {
					c.weighRefusal(reaching, peer, candidate.address.Addr())
					giveUp()
				})
			}
			faults[i] = fmt.Sprintf("%s: %v", candidate.address, err)
		})
		select {
		case <-finished:
		case <-time.After(headStart):
		}
	}
	runners.Wait()
	return fmt.Errorf("cannot connect over tcp (%s)", strings.Join(faults, "; "))
}

// pursue tries one address. reaching bounds the wait for its host, and ctx the
// wait for the process.
func (c *connector) pursue(ctx, reaching context.Context, peer int, address netip.AddrPort) error {
	dialer := net.Dialer{Timeout: c.peerTimeout, Control: c.control, KeepAliveConfig: c.keepAlive()}
	for try, backoff := 0, 10*time.Millisecond; ; try, backoff = try+1, min(2*backoff, time.Second) {
		conn, err := dialer.DialContext(reaching, "tcp", address.String())
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			return errno
		}
		if err != nil {
			return errors.New("no answer from the host")
		}
		err = c.introduce(ctx, conn, peer)
		if err == nil || errors.Is(err, errStranger) || errors.Is(err, syscall.ETIMEDOUT) || try == redials {
			return err
		}
		if !pause(ctx, backoff) {
			return fmt.Errorf("connected, but no answer within btl_tcp_connect_timeout=%v", c.connectTimeout)
		}
	}
}

func (c *connector) introduce(ctx context.Context, conn net.Conn, peer int) error {
	defer hold(ctx, conn)()
	if c.peerTimeout > 0 {
		slow := time.AfterFunc(c.peerTimeout, func() {
			c.logger.Warn("still waiting for a peer to answer; is it stopped?", "peer", peer, "address", conn.RemoteAddr())
		})
		defer slow.Stop()
	}
	if err := c.greet(conn, peer); err != nil {
		return err
	}
	return c.offer(conn, peer)
}
