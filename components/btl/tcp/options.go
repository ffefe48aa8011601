package tcp

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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

// keepAlive has the kernel give up on an idle connection after peerTimeout.
func (o *options) keepAlive() net.KeepAliveConfig {
	if o.peerTimeout == 0 {
		return net.KeepAliveConfig{Enable: true, Idle: -1, Interval: -1, Count: -1}
	}
	// The kernel counts in seconds, and takes at most 127 probes 9 hours apart.
	step := min(max(o.peerTimeout/6, time.Second), 9*time.Hour).Truncate(time.Second)
	probes := min(max(int(o.peerTimeout/step)-1, 1), 127)
	return net.KeepAliveConfig{Enable: true, Idle: step, Interval: step, Count: probes}
}
