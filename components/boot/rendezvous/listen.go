package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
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
