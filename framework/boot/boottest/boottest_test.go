package boottest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

// wrapper is the pmi component with its job altered.
type wrapper struct {
	boot.Component
	alter func(boot.Job) boot.Job
}

func (w wrapper) RegisterParams(r *params.Registrar) {
	w.Component.(framework.Configurable).RegisterParams(r)
}

func (w wrapper) Join(p *boot.Process) (boot.Job, error) {
	job, err := w.Component.Join(p)
	return w.alter(job), err
}

type (
	sameRank       struct{ boot.Job }
	truncates      struct{ boot.Job }
	missingIsError struct{ boot.Job }
	firstBarrier   struct {
		boot.Job
		used *atomic.Bool
	}
	hidesTimeout struct{ boot.Job }
	leaks        struct{ boot.Job }
	abortsWell   struct{ boot.Job }
)

func (sameRank) Rank() int { return 0 }

func (j truncates) Put(key string, value []byte) error {
	return j.Job.Put(key, value[:min(len(value), 1<<16)])
}

func (j missingIsError) Get(key string) ([]byte, bool, error) {
	value, found, err := j.Job.Get(key)
	if !found {
		err = os.ErrNotExist
	}
	return value, found, err
}

func (j firstBarrier) Barrier(timeout time.Duration) error {
	if j.used.Swap(true) {
		return nil
	}
	return j.Job.Barrier(timeout)
}

// Finalize lets the rank that has noticed the fault be the one that ends the job.
func (firstBarrier) Finalize() error { select {} }

func (j hidesTimeout) Barrier(timeout time.Duration) error {
	_ = j.Job.Barrier(timeout)
	return nil
}

func (j leaks) Finalize() error {
	go time.Sleep(time.Hour)
	return j.Job.Finalize()
}

func (j abortsWell) Abort(int) {
	_ = j.Finalize()
	os.Exit(0)
}

func TestBrokenComponentsFail(t *testing.T) {
	for name, tc := range map[string]struct {
		alter       func(boot.Job) boot.Job
		fails, want string
	}{
		"same rank":        {func(j boot.Job) boot.Job { return sameRank{j} }, "values", "another process has the same rank"},
		"truncates":        {func(j boot.Job) boot.Job { return truncates{j} }, "one rank", "70000 bytes arrives as 65536"},
		"missing is error": {func(j boot.Job) boot.Job { return missingIsError{j} }, "one rank", "a missing key must give neither"},
		"first barrier":    {func(j boot.Job) boot.Job { return firstBarrier{j, new(atomic.Bool)} }, "barrier waits for all", "had entered it"},
		"hides time-out":   {func(j boot.Job) boot.Job { return hidesTimeout{j} }, "barrier times out", "never entered"},
		"leaks":            {func(j boot.Job) boot.Job { return leaks{j} }, "one rank", "after Finalize"},
		"aborts well":      {func(j boot.Job) boot.Job { return abortsWell{j} }, "abort alone", "reports success"},
		"no job":           {func(boot.Job) boot.Job { return nil }, "one rank", "neither a job nor an error"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broken := boot.New("broken", func() boot.Component { return wrapper{testjob.PMI(), tc.alter} })
			s := &subject{"broken", Launcher{Run: testjob.Mpirun}, []mpi.Option{mpi.WithComponents(broken)}, t.Name(), time.Minute}
			s.runIfRank()
			if err := s.launch(caseNamed(tc.fails), t.TempDir()); !strings.Contains(fmt.Sprint(err), tc.want) {
				t.Errorf("%q gives %v, want %q", tc.fails, err, tc.want)
			}
		})
	}
}

func caseNamed(name string) testCase {
	return cases[slices.IndexFunc(cases, func(c testCase) bool { return c.name == name })]
}

func TestAStalledJobNamesItsRanks(t *testing.T) {
	stall := func(ctx context.Context, _ int, _ []string) error {
		<-ctx.Done()
		return ctx.Err()
	}
	s := &subject{launcher: Launcher{Run: stall}, timeout: time.Millisecond}
	if err := s.launch(caseNamed("barrier times out"), t.TempDir()); !strings.Contains(fmt.Sprint(err), "ranks [0 1] had not finished") {
		t.Error(err)
	}
}

func TestARankThatLivesOnIsNoticed(t *testing.T) {
	dir := t.TempDir()
	fd, err := lockAlive(dir, unix.LOCK_SH)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if awaitExits(ctx, dir) == nil {
		t.Error("the job counts as ended")
	}
}

// greedy makes an offer to every process.
type greedy struct{ boot.Component }

func (greedy) Query(*boot.Process) boot.Offer { return boot.Offer{Priority: 10} }

func TestAnOfferWithoutTheLauncherFails(t *testing.T) {
	s := &subject{name: "greedy", opts: []mpi.Option{mpi.WithComponents(boot.New("greedy", func() boot.Component { return greedy{} }))}}
	if err := s.checkDeclines(); !strings.Contains(fmt.Sprint(err), "did not start") {
		t.Error(err)
	}
}
