package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
)

// In a job that outlives deaths it matters whether a peer on another host is dead or only
// cut off. A connection that ends proves nothing, since the peer may have given this rank
// up, or a firewall may have reset it. A rank listens for as long as it lives, so the proof
// is a refusal of its port, at an address that this rank has been connected with. After
// silence even that proves nothing: the peer may have gone on alone, and finished.

const (
	// proofTimeout is how long a refusal is awaited. A dying process may close its listener last.
	proofTimeout, proofPause = time.Second, 5 * time.Millisecond
	// leastSilenceMemory is how long silence rules out proof, unless twice peerTimeout is longer.
	leastSilenceMemory = time.Minute
)

// noteSilence records that some host has left this rank unanswered.
func (t *transport) noteSilence() { t.lastSilence = time.Now() }

// fail reports a failed link, after looking for proof of the peer's end if that is wanted.
func (t *transport) fail(l *link) {
	peer, cause := l.in.peer, l.err
	if t.proveEnd == nil || errors.Is(cause, errs.ErrArg) || time.Since(t.lastSilence)/2 < max(t.peerTimeout, leastSilenceMemory/2) {
		t.receiver.Fail(peer, cause)
		return
	}
	t.proveEnd(peer, func(ended bool) {
		if ended {
			cause = fmt.Errorf("%w, and its port refuses: %w", cause, btl.ErrEnded)
		}
		t.post(func() {
			t.progressed = true
			t.receiver.Fail(peer, cause)
		})
	})
}

// proveEnd calls done, on any goroutine, with whether peer's port refuses.
func (c *component) proveEnd(peer int, done func(ended bool)) {
	if c.connector.sameNode(peer) { // where a closed socket is proof enough
		done(false)
		return
	}
	c.connector.spawn(func() {
		var addresses []netip.AddrPort
		if listen := c.lookup(peer); listen != nil {
			addresses, _ = listen() // none on an error
		}
		done(c.connector.refuses(addresses))
	})
}

// noteReached records the far address of an authenticated connection.
func (c *connector) noteReached(conn net.Conn) {
	address := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	c.reached.Store(address, struct{}{})
}

func (c *connector) refuses(addresses []netip.AddrPort) bool {
	candidates := rankCandidates(addresses, c.local, false)
	i := slices.IndexFunc(candidates, func(k candidate) bool {
		_, reached := c.reached.Load(k.address.Addr())
		return reached && k.preference != duplicateOfLocal
	})
	ctx, stop := context.WithTimeout(c.ctx, proofTimeout)
	defer stop()
	for again := i >= 0; again; again = pause(ctx, proofPause) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", candidates[i].address.String())
		if err == nil {
			_ = conn.Close() // nothing was written
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			return true
		}
	}
	return false
}
