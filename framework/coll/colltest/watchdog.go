package colltest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// runWatched runs a rank for each checker, and ends the job if none advances
// within the timeout.
func runWatched(checkers []*checker, timeout time.Duration, opts []mpi.Option) error {
	worlds := make(chan *mpi.Comm, len(checkers))
	ended := make(chan error, 1)
	go func() {
		ended <- mpi.Run(len(checkers), func(world *mpi.Comm) error {
			worlds <- world
			return checkers[world.Rank()].checkFamily(world)
		}, opts...)
	}()
	var before []*fmt.Stringer
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(timeout):
		}
		now := make([]*fmt.Stringer, len(checkers))
		for rank, k := range checkers {
			now[rank] = k.doing.Load()
		}
		if slices.Equal(before, now) {
			(<-worlds).Abort(1)
			<-ended
			return fmt.Errorf("hang: no rank advanced for %v\n%s", timeout, describe(now))
		}
		before = now
	}
}

func describe(steps []*fmt.Stringer) string {
	var lines []string
	for rank, step := range steps {
		if step != nil {
			lines = append(lines, fmt.Sprintf("world rank %d: %v", rank, *step))
		}
	}
	return strings.Join(lines, "\n")
}
