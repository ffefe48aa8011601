package colltest

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mica-mpi/mica/internal/diagnose/hang"
	"github.com/mica-mpi/mica/mpi"
)

// runWatched runs a rank for each checker. If none advances within the timeout,
// it ends the job and reports hung.
func runWatched(checkers []*checker, timeout time.Duration, opts []mpi.Option, check func(*checker) error) (hung bool, err error) {
	reports := &stuckReports{byRank: map[int]hang.Report{}}
	opts = append([]mpi.Option{
		mpi.WithParam("mpi_hang_timeout", (timeout / 2).String()),
		mpi.WithLogger(slog.New(reportCatcher{slog.NewTextHandler(os.Stderr, nil), reports})),
	}, opts...)

	worlds := make(chan *mpi.Comm, len(checkers))
	ended := make(chan error, 1)
	go func() {
		ended <- mpi.Run(len(checkers), func(world *mpi.Comm) error {
			worlds <- world
			k := checkers[world.Rank()]
			k.world = world
			return check(k)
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
			err := fmt.Errorf("hang: no rank advanced for %v\n%s%v", timeout, describe(now), reports)
			abort(worlds, ended, timeout)
			return true, err
		}
		before = now
	}
}

// abort ends a hung job. Ranks that are stuck outside Mica are left behind.
func abort(worlds <-chan *mpi.Comm, ended <-chan error, timeout time.Duration) {
	if len(worlds) == 0 {
		return
	}
	go (<-worlds).Abort(1) // Abort ends the goroutine that calls it
	select {
	case <-ended:
	case <-time.After(timeout):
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

// stuckReports keeps each rank's latest account of what it waits for.
type stuckReports struct {
	mu     sync.Mutex
	byRank map[int]hang.Report
}

func (s *stuckReports) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, rank := range slices.Sorted(maps.Keys(s.byRank)) {
		fmt.Fprintln(&text, s.byRank[rank])
	}
	return text.String()
}

// reportCatcher takes the reports of stuck ranks out of a log, and passes the
// rest on.
type reportCatcher struct {
	slog.Handler
	reports *stuckReports
}

func (c reportCatcher) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if report, ok := attr.Value.Any().(hang.Report); ok {
			c.reports.mu.Lock()
			defer c.reports.mu.Unlock()
			c.reports.byRank[report.Rank] = report
			return nil
		}
	}
	return c.Handler.Handle(ctx, record)
}

func (c reportCatcher) WithAttrs(attrs []slog.Attr) slog.Handler {
	return reportCatcher{c.Handler.WithAttrs(attrs), c.reports}
}

func (c reportCatcher) WithGroup(name string) slog.Handler {
	return reportCatcher{c.Handler.WithGroup(name), c.reports}
}
