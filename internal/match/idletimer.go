package match

import (
	"time"

	"github.com/mica-mpi/mica/internal/progress"
)

// idleTimer makes a check due when the engine is about to sleep, and a delay has passed.
type idleTimer struct {
	due   bool
	at    time.Duration // by progress.Clock; 0 if no check is scheduled
	timer *time.Timer   // ends the engine's sleep
}

// schedule begins the delay, or notes whether it is over.
func (t *idleTimer) schedule(delay time.Duration, engine *progress.Engine) {
	switch {
	case t.at != 0:
		t.due = progress.Clock() >= t.at
	case t.timer == nil:
		t.at, t.timer = progress.Clock()+delay, time.AfterFunc(delay, engine.Wake)
	default:
		t.at = progress.Clock() + delay
		t.timer.Reset(delay)
	}
}

// reset follows the check.
func (t *idleTimer) reset() { t.due, t.at = false, 0 }

func (t *idleTimer) stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
}
