package tcp

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl/sockets"
)

// listen starts accepting on each local address, and returns where.
func (c *connector) listen() ([]netip.AddrPort, error) {
	var addresses []netip.AddrPort
	var unusable error
	for _, local := range c.local {
		ip := local.prefix.Addr()
		listener, err := c.bind(local.scope(ip))
		if errors.Is(err, errs.ErrArg) {
			return nil, err
		}
		if err != nil {
			// An IPv6 address is unavailable while it is checked for duplicates. An IPv4
			// one, as on a loopback that is down, is not worth waiting for.
			if errors.Is(err, syscall.EADDRNOTAVAIL) && ip.Is4() {
				err = errors.New(err.Error())
			}
			unusable = errors.Join(unusable, err)
			continue
		}
		serve := sockets.Acceptor{Rank: c.rank, Logger: c.logger, Timeout: c.peerTimeout, Admit: c.accepted, Refuse: c.refuse}.Start(c.ctx, listener)
		if !c.spawn(serve) {
			serve() // which only cleans up
			return nil, net.ErrClosed
		}
		addresses = append(addresses, netip.AddrPortFrom(ip, listener.Addr().(*net.TCPAddr).AddrPort().Port()))
	}
	if len(addresses) == 0 {
		return nil, unusable
	}
	c.logger.Info("listening", "addresses", formatAddresses(addresses))
	return addresses, nil
}

func (c *connector) bind(ip netip.Addr) (net.Listener, error) {
	ports, family := c.portsV4, "v4"
	if ip.Is6() {
		ports, family = c.portsV6, "v6"
	}
	config := net.ListenConfig{Control: c.control, KeepAliveConfig: c.keepAlive()}
	config.SetMultipathTCP(false)
	for i := 0; ; i++ {
		// Ranks start at different ports, so that most succeed at the first.
		port := ports.first + (c.rank+i)%ports.count
		listener, err := config.Listen(c.ctx, "tcp", netip.AddrPortFrom(ip, uint16(port)).String())
		if taken := errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EACCES); !taken || ports == anyPort {
			return listener, err
		}
		if i == ports.count-1 {
			return nil, errs.New(errs.ErrArg, "no port from %d to %d is free on %s (%v); btl_tcp_port_min_%s and btl_tcp_port_range_%[5]s must leave one for each rank on the node",
				ports.first, ports.first+ports.count-1, ip, err, family)
		}
	}
}

func (c *connector) accepted(accepted net.Conn) {
	conn := newConnection(accepted)
	c.pending.add(c.ctx, conn)
	c.workers.Go(func() { c.admit(conn) })
}

func (c *connector) admit(conn *connection) {
	defer sockets.Hold(c.ctx, conn)()
	_ = conn.SetDeadline(time.Now().Add(c.admitTimeout)) // fails only if closed, as the read then does
	peer, err := c.authenticateAsAcceptor(conn)
	c.pending.remove(conn)
	if errors.Is(err, errOtherTLSSetting) {
		c.giveUp(conn, peer, c.tlsDisagreement(peer))
	} else if err == nil {
		_ = conn.SetDeadline(time.Time{})
		err = c.offer(conn, peer, roleAcceptor)
	}
	if err != nil {
		c.logger.Debug("dropped a connection", "from", conn.RemoteAddr(), "reason", err)
	}
}

// refuse turns away a client for which this rank has no resources.
func (c *connector) refuse(conn net.Conn, shortage error) {
	_ = conn.SetDeadline(time.Now().Add(c.admitTimeout)) // fails only if closed, as the read then does
	if peer, err := c.authenticateAsAcceptor(conn); err == nil || errors.Is(err, errOtherTLSSetting) {
		c.giveUp(conn, peer, shortage)
	}
}

// giveUp fails the peer that dialed conn, unless the pair has another connection, and
// tells it why, so that it does not count this rank as dead.
func (c *connector) giveUp(conn net.Conn, peer int, reason error) {
	if !c.claim(peer) {
		return
	}
	if writeRefusal(conn, reason.Error()) == nil {
		// Closing with input unread would reset the connection, and might lose the reason.
		_, _ = io.Copy(io.Discard, conn)
	}
	c.settle(outcome{peer: peer, err: reason})
}
