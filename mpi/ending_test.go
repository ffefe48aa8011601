package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"go.uber.org/fx"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

func TestHoweverABodyEndsTheJobDoes(t *testing.T) {
	t.Parallel()
	endings := map[string]struct {
		end  func(*mpi.Comm) error
		want string
	}{
		"Goexit": {func(*mpi.Comm) error { runtime.Goexit(); return nil }, "rank 1: its goroutine exited"},
		"Goexit while panicking": {func(*mpi.Comm) error {
			defer runtime.Goexit()
			panic("boom")
		}, "rank 1: its goroutine exited"},
		"panic(nil)": {func(*mpi.Comm) error { panic(error(nil)) }, "rank 1: panic(nil)"},
		"Exit(0)":    {func(*mpi.Comm) error { os.Exit(0); return nil }, "rank 1"},
	}
	body := func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			return endings[os.Getenv("ENDING")].end(c)
		}
		return c.Barrier()
	}
	for name, tc := range endings {
		result := testjob.Job{Ranks: 3, Env: []string{"ENDING=" + name, "GODEBUG=panicnil=1"}}.Launch(t, func() { mpi.Main(body) })
		if result.Status != 1 || !strings.Contains(result.Stderr, tc.want) {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestAnOperatorThatExitsItsGoroutineEndsTheJob(t *testing.T) {
	t.Parallel()
	exits := mpi.NewOp(func(_, _ []int) { runtime.Goexit() }, true)
	body := func(c *mpi.Comm) error {
		reduce := func() { _, _ = mpi.AllreduceValue(c, 1, exits) }
		switch os.Getenv("WHERE") {
		case "body":
			reduce()
		case "goroutine":
			go reduce()
		case "background":
			c.Iallreduce(mpi.InPlace, mpi.Slice([]int{1}), exits)
		}
		time.Sleep(time.Hour)
		return nil
	}
	for _, where := range []string{"body", "goroutine", "background"} {
		result := testjob.Job{Ranks: 2, Env: []string{"WHERE=" + where}}.Launch(t, func() { mpi.Main(body) })
		if result.Status == 0 || !strings.Contains(result.Stderr, "runtime.Goexit or testing.T.FailNow") {
			t.Errorf("%s: %+v", where, result)
		}
	}
}

// exitsEarly ends the goroutine of the first rank that registers its parameters.
type exitsEarly struct {
	coll.Component
	once *sync.Once
}

func (e exitsEarly) RegisterParams(*params.Registrar) { e.once.Do(runtime.Goexit) }

func TestRunEndsIfARankExitsDuringStartUp(t *testing.T) {
	once := new(sync.Once)
	err := mpi.Run(3, (*mpi.Comm).Barrier, mpi.WithComponents(coll.New("exits", func() coll.Component { return exitsEarly{once: once} })))
	if !strings.Contains(fmt.Sprint(err), "its goroutine exited") {
		t.Error(err)
	}
}

func TestASlowRankOutlastsFxStopTimeout(t *testing.T) {
	t.Parallel()
	const stopTimeout = 500 * time.Millisecond
	main := func() {
		shape := os.Getenv("SHAPE")
		module := mpi.Module()
		if shape == "nested" {
			module = fx.Module("outer", module)
		}
		app := fx.New(fx.NopLogger, module, fx.StopTimeout(stopTimeout), fx.Invoke(func(c *mpi.Comm, l fx.Lifecycle, s fx.Shutdowner) error {
			switch shape {
			case "barrier in a hook":
				l.Append(fx.StopHook(c.Barrier))
			case "stuck hook":
				l.Append(fx.StopHook(func() { time.Sleep(time.Hour) }))
			}
			if c.Rank() == 0 {
				time.Sleep(2 * stopTimeout)
			}
			return s.Shutdown()
		}))
		if shape != "own context" {
			app.Run()
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), app.StopTimeout())
		defer cancel()
		if err := errors.Join(app.Start(ctx), app.Stop(ctx)); err != nil {
			panic(err)
		}
	}
	for shape, status := range map[string]int{"plain": 0, "nested": 0, "barrier in a hook": 0, "own context": 0, "stuck hook": 1} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			if result := (testjob.Job{Ranks: 2, Env: []string{"SHAPE=" + shape}}).Launch(t, main); result.Status != status {
				t.Errorf("want status %d: %+v", status, result)
			}
		})
	}
}

func TestAFailedRunLetsGoOfItsBuffers(t *testing.T) {
	for _, btl := range []string{"", "^inproc", "tcp"} {
		var buffers [3]weak.Pointer[[1 << 20]byte]
		errMine := errors.New("mine")
		err := mpi.Run(3, func(c *mpi.Comm) error {
			buffer := new([1 << 20]byte)
			buffers[c.Rank()] = weak.Make(buffer)
			if c.Rank() < 2 {
				return c.Send(mpi.Slice(buffer[:]), 2, 0)
			}
			return errors.Join(errorOf(c.Probe(0, 0)), errorOf(c.Probe(1, 0)), errMine)
		}, mpi.WithParam("btl", btl))
		if !errors.Is(err, errMine) {
			t.Fatal(err)
		}
		kept := func(buffer weak.Pointer[[1 << 20]byte]) bool { return buffer.Value() != nil }
		for collections := 0; slices.ContainsFunc(buffers[:], kept); collections++ {
			if collections == 100 {
				t.Fatalf("with btl=%q, a buffer outlives the job", btl)
			}
			time.Sleep(time.Millisecond) // goroutines that are ending may hold it
			runtime.GC()
		}
	}
}
