package tcp

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/errs"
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
			// Such as an IPv6 address that is still being checked for duplicates.
			unusable = errors.Join(unusable, err)
			continue
		}
		if !c.spawn(func() { c.serve(listener) }) {
			return nil, errors.Join(net.ErrClosed, listener.Close())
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

func (c *connector) serve(listener net.Listener) {
	defer hold(c.ctx, listener)()
	for warned := false; ; {
		conn, err := listener.Accept()
		if err == nil {
			c.lobby.enter(c.ctx, conn)
			c.workers.Go(func() { c.admit(conn) })
			continue
		}
		// Usually the process is out of descriptors, which may pass.
		if !pause(c.ctx, 50*time.Millisecond) {
			return
		}
		if !warned {
			c.logger.Warn("cannot accept a connection; still trying", "error", err)
			warned = true
		}
	}
}

func (c *connector) admit(conn net.Conn) {
	defer hold(c.ctx, conn)()
	_ = conn.SetDeadline(time.Now().Add(c.admitTimeout)) // fails only if closed, as the read then does
	peer, err := c.challenge(conn)
	c.lobby.leave(conn)
	if err == nil {
		_ = conn.SetDeadline(time.Time{})
		err = c.offer(conn, peer)
	}
	if err != nil {
		c.logger.Debug("dropped a connection", "from", conn.RemoteAddr(), "reason", err)
	}
}
