package tcp

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
)

// A refused connection usually means a dead peer. But it may come from a
// firewall, while another of the peer's addresses works and is only slow. If a third
// rank answers on the network that refused, no firewall blocks that network.

// refusalGrace is how long a peer's silent addresses are tried in any case, once
// another has refused.
const refusalGrace = 500 * time.Millisecond

// confirmRefusal returns when there is no more point in waiting for peer's other
// addresses, or when ctx ends.
func (c *connector) confirmRefusal(ctx context.Context, peer int, refused netip.Addr) {
	ctx, stop := context.WithTimeout(ctx, c.refusalTimeout)
	defer stop()
	if !pause(ctx, refusalGrace) || !c.thirdRankAnswers(ctx, peer, refused) {
		<-ctx.Done()
	}
}

// thirdRankAnswers goes no further than the proof, so that rank keeps no connection.
func (c *connector) thirdRankAnswers(ctx context.Context, peer int, refused netip.Addr) bool {
	thirdRank, addresses := c.thirdRank(peer)
	i := slices.IndexFunc(addresses, func(a netip.AddrPort) bool { return c.sameNetwork(a.Addr(), refused) })
	if i < 0 {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addresses[i].String())
	if err != nil {
		return false
	}
	defer sockets.Hold(ctx, conn)()
	return c.authenticateAsDialer(conn, thirdRank) == nil
}

// sameNetwork knows the extent of this host's networks only.
func (c *connector) sameNetwork(a, b netip.Addr) bool {
	return a == b || slices.ContainsFunc(c.local, func(l localAddress) bool { return l.prefix.Contains(a) && l.prefix.Contains(b) })
}
