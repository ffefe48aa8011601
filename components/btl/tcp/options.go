package tcp

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/btl/sockets"
)

// options are the settings that shape connections.
type options struct {
	portsV4, portsV6                    portRange
	sendBufferBytes, receiveBufferBytes int
	peerTimeout, connectTimeout         time.Duration
	// admitTimeout is how long a client may take to authenticate.
	admitTimeout time.Duration
	// refusalTimeout is how long a peer's silent addresses are tried after a refusal
	// that may come from a firewall.
	refusalTimeout time.Duration
	// routeTimeout is how long an address is tried that has no route, or resets.
	routeTimeout time.Duration
}

// control sets the options that must precede connecting. An accepted socket
// inherits its listener's.
func (o *options) control(_, address string, raw syscall.RawConn) error {
	var failed error
	err := raw.Control(func(fd uintptr) {
		if a, err := netip.ParseAddrPort(address); err == nil && a.Addr().IsLoopback() {
			socket(fd).tuneForLoopback()
		}
		for option, bytes := range map[int]int{unix.SO_SNDBUF: o.sendBufferBytes, unix.SO_RCVBUF: o.receiveBufferBytes} {
			if bytes > 0 {
				failed = errors.Join(failed, unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, option, bytes))
			}
		}
	})
	return errors.Join(err, failed)
}

func (o *options) keepAlive() net.KeepAliveConfig { return sockets.KeepAlive(o.peerTimeout) }
