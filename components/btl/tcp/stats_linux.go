package tcp

import (
	"time"

	"golang.org/x/sys/unix"
)

func (s socket) stats() (socketStats, error) {
	info, err := unix.GetsockoptTCPInfo(int(s), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return socketStats{}, err
	}
	queuedBytes, err := unix.IoctlGetUint32(int(s), unix.SIOCOUTQ)
	if err != nil {
		return socketStats{}, err
	}
	stats := socketStats{
		roundTrip:         time.Duration(info.Rtt) * time.Microsecond,
		minRoundTrip:      time.Duration(min(info.Min_rtt, info.Rtt)) * time.Microsecond, // Min_rtt starts at its greatest value
		retransmissions:   info.Total_retrans,
		acknowledgedBytes: info.Bytes_acked,
		sending:           time.Duration(info.Busy_time-info.Rwnd_limited) * time.Microsecond,
	}
	switch {
	// A host acknowledges at least every second full segment at once (RFC 5681, 4.2).
	case queuedBytes >= 2*info.Snd_mss, info.Retransmits > 0:
		stats.queue = queueAwaitsNetwork
	case queuedBytes > 0:
		stats.queue = queueAwaitsAck
	}
	return stats, nil
}
