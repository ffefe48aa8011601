package rendezvous

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
)

// A death ends every rank within confirmTimeout + deathGrace + abortTimeout, which must
// stay below two seconds.
const (
	// deathGrace is how long calls have to fail and say so, before the job ends anyway.
	deathGrace = 750 * time.Millisecond
	// abortLinger keeps a rank alive while an abort spreads, so that no peer takes its
	// exit for another failure.
	abortLinger = 100 * time.Millisecond
	// The longest waits for a neighbor, which may be stopped, to take the last message.
	abortTimeout, goodbyeTimeout = 400 * time.Millisecond, 5 * time.Second
)

type loss struct {
	peer  int
	cause error
}

func (l loss) Error() string { return fmt.Sprintf("rank %d failed (%v)", l.peer, l.cause) }

// noteLoss is called once for each lost rank, and alone decides what becomes of the job.
func (j *job) noteLoss(peer int, cause error) {
	l := loss{peer, cause}
	j.mu.Lock()
	j.losses = append(j.losses, l)
	first := len(j.losses) == 1
	j.firstLoss = cmp.Or(j.firstLoss, l.Error())
	j.mu.Unlock()
	j.arrived.raise()
	j.lost.raise()

	switch {
	case peer == j.rank: // something on the path has closed a link in this rank's name
		j.tasks.Go(func() {
			j.end(message{Death: &death{peer, cause.Error()}}, 1, fmt.Sprintf("the other ranks take this one for dead (%v)", cause))
		})
	case j.survive:
		j.tasks.Go(func() { j.logger.Warn("the job goes on without a rank", "rank", j.rank, "reason", l) })
	case first:
		j.tasks.Go(func() {
			if sleep(j.tasks.ctx, deathGrace) {
				j.end(message{Abort: &abort{1, clip(l.Error())}}, 1, l.Error())
			}
		})
	}
}

// Supervise reports every loss, also those before the call.
func (j *job) Supervise(rank *boot.Rank) {
	j.tasks.Go(func() {
		for reported := 0; ; {
			j.mu.Lock()
			losses := j.losses[reported:]
			j.mu.Unlock()
			for _, l := range losses {
				rank.Died(l.peer, l.cause)
			}
			reported += len(losses)
			select {
			case <-j.lost:
			case <-j.tasks.ctx.Done():
				return
			}
		}
	})
}

// RecordDeath lets an abort name the rank that failed first, if a transport saw it first.
func (j *job) RecordDeath(peer int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.firstLoss = cmp.Or(j.firstLoss, fmt.Sprintf("rank %d failed", peer))
}

// Abort does not return if the job is already ending for another reason.
func (j *job) Abort(code int) {
	reason := fmt.Sprintf("rank %d aborted with code %d", j.rank, code)
	j.mu.Lock()
	if j.firstLoss != "" {
		reason += ", after " + j.firstLoss
	}
	j.mu.Unlock()
	j.ending.Do(func() { j.spread(message{Abort: &abort{code, clip(reason)}}) })
}

func (j *job) noteAbort(a abort) {
	j.tasks.Go(func() { j.end(message{Abort: &a}, a.Code, a.Reason) })
}

// end exits the process, as a launcher would have made it.
func (j *job) end(last message, code int, reason string) {
	j.ending.Do(func() {
		go j.logger.Error("ending the job", "rank", j.rank, "reason", reason) // a full pipe must not keep the rank alive
		j.spread(last)
		j.exit(code)
	})
}

func (j *job) spread(last message) {
	if j.size > 1 {
		lingered := time.After(abortLinger)
		j.mesh.leave(last, abortTimeout)
		<-lingered
	}
}

// abandon gives up a Join, and tells the neighbors why.
func (j *job) abandon(cause error) {
	j.ending.Do(func() {
		j.mesh.leave(message{Death: &death{j.rank, clip("it could not start: " + cause.Error())}}, abortTimeout)
	})
	j.tasks.stop()
}

func (j *job) Finalize() error {
	j.ending.Do(func() { j.mesh.leave(message{Goodbye: true}, goodbyeTimeout) })
	j.tasks.stop()
	return nil
}
