package launch

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/internal/launch/pmi"
)

// rankState is what the keeper knows of one rank.
type rankState struct {
	pmi.Status
	hungUp       bool // its end of the PMI connection is closed
	disconnected bool // all that it sent has been read
	exited       bool
	wait         syscall.WaitStatus // valid once exited
	failed       bool
	dead         bool // and the job goes on
}

// outcomes works out, from events that arrive in no reliable order, whether a job
// has failed and which rank is the cause.
type outcomes struct {
	ranks    []rankState
	failures []int     // ranks, in the order in which they were found to have failed
	failedAt time.Time // when the first of them was
}

func newOutcomes(size int) outcomes { return outcomes{ranks: make([]rankState, size)} }

// update takes in the PMI server's view and records new failures, deaths before aborts.
func (o *outcomes) update(status []pmi.Status, now time.Time) {
	if len(o.failures) == 0 {
		o.failedAt = now
	}
	for rank, s := range status {
		o.ranks[rank].Status = s
	}
	awaited := slices.ContainsFunc(o.ranks, func(r rankState) bool { return r.InBarrier })
	o.record(func(r rankState) bool {
		if r.Aborted {
			return false
		}
		if r.mayDie() {
			return r.disconnected && awaited
		}
		gone := r.hungUp || r.disconnected
		return r.exited && r.wait != 0 || gone && r.Initialized && !r.Finalized || r.disconnected && awaited
	})
	o.record(func(r rankState) bool { return r.Aborted })
}

func (o *outcomes) record(hasFailed func(rankState) bool) {
	for rank, r := range o.ranks {
		if !r.failed && hasFailed(r) {
			o.ranks[rank].failed = true
			o.failures = append(o.failures, rank)
		}
	}
}

func (o *outcomes) allEnded() bool {
	return !slices.ContainsFunc(o.ranks, func(r rankState) bool { return !r.exited || !r.disconnected })
}

// cause returns the rank that failed first. A survivor's end can reach the keeper before
// its cause does, and the survivor may know of the death only from another rank. So the
// search starts at the rank that first saw a death, and follows who saw whom die.
func (o *outcomes) cause() int {
	rank, earliest := o.failures[0], o.failedAt
	for other, r := range o.ranks {
		if o.sawFailure(r) && !r.LostAt.IsZero() && r.LostAt.Before(earliest) {
			rank, earliest = other, r.LostAt
		}
	}
	for seen := map[int]bool{rank: true}; ; seen[rank] = true {
		r := o.ranks[rank]
		if !o.sawFailure(r) || seen[r.Lost] {
			return rank
		}
		rank = r.Lost
	}
}

// sawFailure reports whether r has lost a peer that did not leave in good order.
func (o *outcomes) sawFailure(r rankState) bool {
	return r.Lost >= 0 && (!o.ranks[r.Lost].Finalized || o.ranks[r.Lost].failed)
}

// settled reports that waiting longer for a failed job would teach nobody anything.
func (o *outcomes) settled() bool {
	cause := o.ranks[o.cause()]
	if cause.abortedByChoice() {
		return true
	}
	if !cause.exited && !cause.Aborted {
		return false
	}
	return !slices.ContainsFunc(o.ranks, func(r rankState) bool {
		if r.exited {
			return !r.disconnected // what it last sent is still to be read
		}
		return r.Initialized && !r.InBarrier && !r.abortedByChoice() // it can notice, and say so
	})
}

func (r rankState) abortedByChoice() bool { return r.Aborted && r.Lost < 0 }

// verdict says how a failed job ended.
func (o *outcomes) verdict() ending {
	rank := o.cause()
	r := o.ranks[rank]
	status := cmp.Or(r.status(), o.ranks[o.failures[0]].status(), statusFailed)
	if r.Aborted {
		return ending{status: status} // it has given its own reason
	}
	return ending{status: status, message: fmt.Sprintf("rank %d %s", rank, r.describeEnd())}
}

// status is the exit status that the rank asks for, or 0 if it asks for none.
func (r rankState) status() int {
	switch {
	case r.Aborted:
		return cmp.Or(r.AbortCode&0xff, statusFailed)
	case !r.exited:
		return 0
	case r.wait.Signaled():
		return statusSignalBase + int(r.wait.Signal())
	default:
		return cmp.Or(r.wait.ExitStatus(), statusFailed)
	}
}

// describeEnd completes "rank 3 ..." for a rank that failed without aborting.
func (r rankState) describeEnd() string {
	switch {
	case !r.exited && r.disconnected:
		return "closed its connection to mpirun while the job still needed it"
	case !r.exited:
		return "was lost to its peers, though the process that mpirun started for it was still running"
	case r.wait.Signaled():
		sig := r.wait.Signal()
		return fmt.Sprintf("was killed by signal %d (%s)", sig, cmp.Or(unix.SignalName(sig), "unnamed"))
	case r.Initialized && !r.Finalized:
		return fmt.Sprintf("exited with status %d without calling Finalize", r.wait.ExitStatus())
	case r.wait != 0:
		return fmt.Sprintf("exited with status %d", r.wait.ExitStatus())
	case r.Finalized:
		return "finalized and exited while other ranks waited for it"
	default:
		return "exited with status 0 without calling Init, while other ranks waited for it"
	}
}
