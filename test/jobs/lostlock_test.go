package jobs

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// saboteur serves Ibarrier by calling itself inside the engine.
type saboteur func()

func (s saboteur) Query(*coll.Comm) (*coll.Module, error) {
	start := func(a *coll.Args) error {
		a.Go(s)
		return nil
	}
	enable := func(coll.Table) (coll.Slots, error) { return coll.Slots{coll.Barrier: {Nonblocking: start}}, nil }
	return &coll.Module{Priority: 90, Enable: enable}, nil
}

// Such a job leaves goroutines behind, so it gets a process of its own.
func TestRunReportsARankThatEndsInsideTheEngine(t *testing.T) {
	t.Parallel()
	endings := map[string]saboteur{"panic: boom": func() { panic("boom") }, "its goroutine exited": runtime.Goexit}
	result := testjob.Job{Ranks: 1}.Launch(t, func() {
		var jobs sync.WaitGroup
		for _, ending := range endings {
			jobs.Go(func() {
				fmt.Println(mpi.Run(2, func(c *mpi.Comm) error { return mpi.WaitAll(c.Ibarrier()) },
					mpi.WithComponents(coll.New("saboteur", func() coll.Component { return ending }))))
			})
		}
		jobs.Wait()
	})
	for want := range endings {
		if !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("no %q in %+v", want, result)
		}
	}
}
