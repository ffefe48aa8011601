package launch

import (
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/launch/pmi"
)

func TestVerdictDoesNotDependOnTheOrderOfEvents(t *testing.T) {
	running := rankState{Status: pmi.Status{Initialized: true, Lost: -1}}
	exited := func(r rankState, status int) rankState {
		r.exited, r.disconnected, r.wait = true, true, syscall.WaitStatus(status<<8)
		return r
	}
	lost := func(r rankState, peer int) rankState { r.Lost = peer; return r }
	// The keeper takes in event i at second 10+i.
	lostAt := func(r rankState, peer int, second int64) rankState {
		r.Lost, r.LostAt = peer, time.Unix(second, 0)
		return r
	}
	aborted := func(r rankState, code int) rankState { r.Aborted, r.AbortCode = true, code; return r }
	finalized, hungUp := running, running
	finalized.Finalized, hungUp.hungUp = true, true
	const exit3 = "rank 1 exited with status 3 without calling Finalize"

	for name, tc := range map[string]struct {
		states [][]rankState // of all ranks, after each event; only the last is settled
		want   ending
	}{
		"the survivor's exit arrives first": {[][]rankState{
			{exited(lost(running, 1), 9), running},
			{exited(lost(running, 1), 9), exited(running, 3)},
		}, ending{status: 3, message: exit3}},
		"a chain of survivors": {[][]rankState{
			{exited(aborted(lost(running, 2), 9), 9), running, exited(lost(running, 1), 8)},
			{exited(aborted(lost(running, 2), 9), 9), exited(running, 3), exited(lost(running, 1), 8)},
		}, ending{status: 3, message: exit3}},
		"an abort that names nobody, after a hang-up": {[][]rankState{
			{aborted(running, 9), hungUp},
			{aborted(running, 9), exited(running, 3)},
		}, ending{status: 3, message: exit3}},
		"an abort after hearing of a death from another rank": {[][]rankState{
			{aborted(running, 9), running, lostAt(running, 1, 9)},
			{aborted(running, 9), exited(running, 3), exited(aborted(lostAt(running, 1, 9), 9), 9)},
		}, ending{status: 3, message: exit3}},
		"an exit after hearing of a death from another rank, which a third rank sees": {[][]rankState{
			{exited(running, 9), running, running, lostAt(running, 0, 9)},
			{exited(running, 9), exited(running, 3), exited(lostAt(running, 1, 8), 9), exited(lostAt(running, 0, 9), 9)},
		}, ending{status: 3, message: exit3}},
		"a death that is seen after the first failure": {[][]rankState{
			{running, exited(running, 3), running},
			{exited(running, 9), exited(running, 3), exited(lostAt(running, 0, 11), 9)},
		}, ending{status: 3, message: exit3}},
		"the blamed rank had finalized": {[][]rankState{
			{exited(aborted(lost(running, 1), 9), 9), exited(finalized, 0)},
		}, ending{status: 9}},
		"two ranks blame each other": {[][]rankState{
			{exited(aborted(lost(running, 1), 9), 9), exited(aborted(lost(running, 0), 9), 9)},
		}, ending{status: 9}},
		"an abort with a low byte of 0": {[][]rankState{{running, aborted(running, 256)}}, ending{status: 1}},
	} {
		l := newOutcomes(len(tc.states[0]))
		for i, state := range tc.states {
			var status []pmi.Status
			for rank, r := range state {
				r.failed = l.ranks[rank].failed
				l.ranks[rank], status = r, append(status, r.Status)
			}
			l.update(status, time.Unix(int64(10+i), 0))
			if got, want := l.settled(), i == len(tc.states)-1; got != want {
				t.Errorf("%s: after event %d, settled is %v", name, i, got)
			}
		}
		if got := l.verdict(); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
