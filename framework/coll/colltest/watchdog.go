package colltest

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// runWatched runs a rank for each checker. If none advances within the timeout,
// it ends the job and reports hung.
func runWatched(checkers []*checker, timeout time.Duration, opts []mpi.Option) (hung bool, err error) {
	var log stuckLog
	opts = append([]mpi.Option{
		mpi.WithParam("mpi_hang_timeout", (timeout / 2).String()),
		mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))),
	}, opts...)

	worlds := make(chan *mpi.Comm, len(checkers))
	ended := make(chan error, 1)
	go func() {
		ended <- mpi.Run(len(checkers), func(world *mpi.Comm) error {
			worlds <- world
			return checkers[world.Rank()].checkFamily(world)
		}, opts...)
	}()

	for before := []*fmt.Stringer(nil); ; {
		select {
		case err := <-ended:
			return false, err
		case <-time.After(timeout):
		}
		now := make([]*fmt.Stringer, len(checkers))
		for rank, k := range checkers {
			now[rank] = k.doing.Load()
		}
		if slices.Equal(before, now) {
			err := fmt.Errorf("hang: no rank advanced for %v\n%s%s", timeout, describe(now), log.String())
			abort(worlds, ended, timeout)
			return true, err
		}
		before = now
	}
}

// abort ends a hung job. Ranks that are stuck outside Mica are left behind.
func abort(worlds <-chan *mpi.Comm, ended <-chan error, patience time.Duration) {
	if len(worlds) == 0 {
		return
	}
	go (<-worlds).Abort(1) // Abort ends the goroutine that calls it
	select {
	case <-ended:
	case <-time.After(patience):
	}
}

func describe(steps []*fmt.Stringer) string {
	var text strings.Builder
	for rank, step := range steps {
		if step != nil {
			fmt.Fprintf(&text, "world rank %d: %v\n", rank, *step)
		}
	}
	return text.String()
}

// stuckLog keeps the lines in which ranks say what they wait for, and passes the
// rest of the log on.
type stuckLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *stuckLog) Write(line []byte) (int, error) {
	if !bytes.Contains(line, []byte(" has waited ")) {
		return os.Stderr.Write(line)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *stuckLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.lines, "")
}
