package tcp

import (
	"time"

	"golang.org/x/sys/unix"
)

// Keepalive detects a dead host only while a connection is idle. With data
// outstanding, TCP_USER_TIMEOUT would, but it also ends a connection whose live
// peer merely does not read, as one stopped in a debugger. So the watchdog asks
// the kernel instead whether the host still answers.

// tcpRTOMaxMS caps the pause between retransmissions and between window probes,
// from Linux 6.15 on. Without it the cap is two minutes.
const tcpRTOMaxMS = 44

// watchHost makes l fail if its host stops answering.
func (t *transport) watchHost(l *link) {
	period := max(t.peerTimeout/8, 100*time.Millisecond)
	longestPause := min(max(t.peerTimeout/4, time.Second), 2*time.Minute)
	_ = unix.SetsockoptInt(int(l.socket), unix.IPPROTO_TCP, tcpRTOMaxMS, int(longestPause.Milliseconds()))
	if t.watchdog != nil {
		return
	}
	t.watchdog = time.AfterFunc(period, func() {
		t.post(func() {
			t.checkHosts()
			t.watchdog.Reset(period)
		})
	})
}

func (t *transport) checkHosts() {
	for _, l := range t.live {
		if !l.remote {
			continue
		}
		info, err := unix.GetsockoptTCPInfo(int(l.socket), unix.IPPROTO_TCP, unix.TCP_INFO)
		if err != nil {
			continue
		}
		// It takes two checks, since the first may fall within a round trip.
		outstanding, silence := unanswered(info)
		if outstanding && l.wasUnanswered {
			if t.noteSilence(); silence >= t.peerTimeout {
				t.markFailed(l, t.hostTimeoutError())
			}
		}
		l.wasUnanswered = outstanding
	}
}

// wasSilent reports whether the host had left repeated packets unanswered when l failed.
func (l *link) wasSilent() bool {
	info, err := unix.GetsockoptTCPInfo(int(l.socket), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err != nil || info.Retransmits >= 2 || info.Probes >= 2
}

// unanswered reports whether the host has left data or repeated probes unanswered, and
// how long ago it was last heard.
func unanswered(info *unix.TCPInfo) (outstanding bool, silence time.Duration) {
	heardMS := min(info.Last_ack_recv, info.Last_data_recv)
	outstanding = info.Probes >= 2 || info.Unacked > 0 && info.Last_data_sent < heardMS
	return outstanding, time.Duration(heardMS) * time.Millisecond
}
