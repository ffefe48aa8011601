package tcp

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

// A refused connection usually means a dead peer. But it may be a firewall's
// doing, while another of the peer's addresses works and is only slow. If a third
// rank answers on the network that refused, no firewall keeps the job off it.

// refusalGrace is how long a peer's silent addresses are tried in any case, once
// another has refused.
const refusalGrace = 500 * time.Millisecond

// weighRefusal returns when there is no more point in waiting for peer's other
// addresses, or when ctx ends.
func (c *connector) weighRefusal(ctx context.Context, peer int, refused netip.Addr) {
	ctx, stop := context.WithTimeout(ctx, c.doubtTimeout)
	defer stop()
	if !pause(ctx, refusalGrace) || !c.witnessAnswers(ctx, peer, refused) {
		<-ctx.Done()
	}
}

// witnessAnswers goes no further than the proof, so the witness keeps no connection.
func (c *connector) witnessAnswers(ctx context.Context, peer int, refused netip.Addr) bool {
	witness, addresses := c.witness(peer)
	i := slices.IndexFunc(addresses, func(a netip.AddrPort) bool { return c.sameNetwork(a.Addr(), refused) })
	if i < 0 {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addresses[i].String())
	if err != nil {
		return false
	}
	defer hold(ctx, conn)()
	return c.greet(conn, witness) == nil
}

// sameNetwork knows the extent of this host's networks only.
func (c *connector) sameNetwork(a, b netip.Addr) bool {
	return a == b || slices.ContainsFunc(c.local, func(l localAddress) bool { return l.prefix.Contains(a) && l.prefix.Contains(b) })
}
