package btltest

import (
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

func TestThirdPartyBtlPasses(t *testing.T) { Check(t, "mailbox", withMailbox) }

func TestBrokenBtlsFail(t *testing.T) {
	for _, tc := range []struct {
		flaw         flaw
		inCase, want string
	}{
		{reorders, "Order", "rank 0 to rank 1: frame 70 came in the place of frame 69"},
		{drops, "Order", "frame 70 came in the place of frame 69"},
		{duplicates, "Order", "frame 69 came in the place of frame 70"},
		{cutsHeader, "Sizes", "has the header"},
		{cutsLongest, "Sizes", "has 4999 bytes, want 5000"},
		{keepsPayload, "Sizes", "byte 0 of 1 is"},
		{namesWrongPeer, "Sizes", "names peer 1, which sent it nothing"},
		{forgetsReceiver, "WakesReceiver", "stuck waiting until a frame wakes its receiver\nrank 0 to rank 1: of "},
		{forgetsSender, "BackPressure", "stuck waiting until a refused sender is woken and finishes"},
		{neverIdles, "WakesReceiver", "needs Poll to report no work"},
		{deliversFromSend, "AllPairsAtOnce", "Deliver was called from Send"},
		{reachesOneWay, "Sizes", "differ on whether the btl reaches"},
		{ignoresOffset, "Memory", "after Get at offset 1366"},
		{leaksGoroutine, "Sizes", "unexpected goroutines"},
		{leaksFile, "Sizes", "5 file descriptors are left open"},
	} {
		t.Run(string(tc.flaw), func(t *testing.T) {
			litter = t.Cleanup
			const timeout = time.Minute
			s, err := newSubject("mailbox", []mpi.Option{withMailbox, mpi.WithParam("btl_mailbox_flaw", string(tc.flaw))}, timeout)
			if err != nil {
				t.Fatal(err)
			}
			// Only the wait that the flaw makes endless is cut short: on a busy machine
			// any other may be slow.
			s.timeoutFor = func(what string) time.Duration {
				if strings.Contains(tc.want, what) || tc.flaw == neverIdles && strings.Contains(what, tc.want) {
					return time.Second
				}
				return timeout
			}
			s.check(func(name string, run func() error) bool {
				if name == tc.inCase {
					err = run()
				}
				return false
			})
			if err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%s gave %v, want %q", tc.inCase, err, tc.want)
			}
		})
	}
}

func TestUnknownBtlListsTheKnown(t *testing.T) {
	if _, err := newSubject("pigeon", nil, time.Second); err == nil || !strings.Contains(err.Error(), "tcp") {
		t.Errorf("got %v", err)
	}
}
