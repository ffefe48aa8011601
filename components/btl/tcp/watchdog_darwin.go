package tcp

import (
	"math"

	"golang.org/x/sys/unix"
)

// watchHost makes l fail if its host stops answering with data outstanding. Keepalive covers
// an idle connection.
func (t *transport) watchHost(l *link) {
	seconds := min(math.Ceil(t.peerTimeout.Seconds()), math.MaxInt32/1000)
	// If this is refused, the kernel's own limit applies.
	_ = unix.SetsockoptInt(int(l.socket), unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(seconds))
}

// wasSilent cannot tell, so no death on another host is ever proved.
func (*link) wasSilent() bool { return true }
