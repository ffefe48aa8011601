package boottest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/guard"
)

const pollInterval = 2 * time.Millisecond

// rank is one process of a case's job.
type rank struct {
	boot.Job // nil until join
	subject  *subject
	size     int // as asked of the launcher
	dir      string
}

// runIfRank does not return if this process is a rank.
func (s *subject) runIfRank() {
	args := flag.Args()
	if len(args) != 3 || args[0] != rankMarker {
		return
	}
	index, _ := strconv.Atoi(args[1]) // command wrote it
	r := &rank{subject: s, size: cases[index].ranks, dir: args[2]}
	go r.exitWithTheTest()
	_, err := lockAlive(r.dir, unix.LOCK_SH)
	if err == nil {
		err = guard.Call(func() error { return cases[index].run(r) })
	}
	if err == nil {
		os.Exit(0)
	}
	if r.Job != nil {
		err = fmt.Errorf("rank %d: %w", r.Rank(), err)
	}
	r.fail(err)
}

// exitWithTheTest keeps a broken launcher from leaving processes behind.
func (r *rank) exitWithTheTest() {
	for {
		if _, err := os.Stat(r.dir); err != nil {
			os.Exit(1)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (r *rank) fail(err error) {
	_ = os.WriteFile(fileOf(r.dir, faultFile, os.Getpid()), []byte(err.Error()), 0o600) // the rank is also missed
	r.abort(1)
}

func (r *rank) abort(code int) {
	if r.Job != nil {
		r.Abort(code)
	}
	os.Exit(code)
}

// mark creates a file that no process may have created before.
func (r *rank) mark(prefix string, number int) error {
	file, err := os.OpenFile(fileOf(r.dir, prefix, number), os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (r *rank) awaitAll(prefix string) {
	for peer := range r.size {
		for !exists(r.dir, prefix, peer) {
			time.Sleep(pollInterval)
		}
	}
}

func (r *rank) join() error {
	component, err := r.subject.instance()
	if err != nil {
		return err
	}
	process := r.subject.process()
	offer := component.Query(process)
	switch {
	case !accepts(offer):
		return fmt.Errorf("it declines under its own launcher: %+v", offer)
	case offer.Alone && r.size > 1:
		return fmt.Errorf("it offers to run alone in a job of %d", r.size)
	}
	job, err := component.Join(process)
	switch {
	case err != nil:
		return fmt.Errorf("in Join: %w", err)
	case job == nil:
		return errors.New("its Join returns neither a job nor an error")
	}
	r.Job = job
	if r.Size() != r.size || r.Rank() < 0 || r.Rank() >= r.size {
		return fmt.Errorf("it is rank %d of %d in a job of %d", r.Rank(), r.Size(), r.size)
	}
	if err := r.mark("joined-", r.Rank()); err != nil {
		return fmt.Errorf("another process has the same rank: %w", err)
	}
	if supervisor, ok := job.(boot.Supervisor); ok {
		supervisor.Supervise(&boot.Rank{
			Report: func() []byte { return []byte(`{"Activity": "in boottest"}`) },
			Died:   func(int, error) {},
		})
	}
	return nil
}

func (r *rank) barrier() error {
	if err := r.Barrier(r.subject.timeout); err != nil {
		return fmt.Errorf("in Barrier: %w", err)
	}
	return nil
}

// joined returns a part that joins, does body, and leaves as a session does.
func joined(body func(*rank) error) func(*rank) error {
	return func(r *rank) error {
		goroutines := goleak.IgnoreCurrent()
		for _, step := range []func(*rank) error{(*rank).join, body, (*rank).barrier} {
			if err := step(r); err != nil {
				return err
			}
		}
		job := r.Job
		r.Job = nil
		if err := job.Finalize(); err != nil {
			return fmt.Errorf("in Finalize: %w", err)
		}
		if err := goleak.Find(goroutines); err != nil {
			return fmt.Errorf("after Finalize: %w", err)
		}
		return r.mark(finishedFile, job.Rank())
	}
}
