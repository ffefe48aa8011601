// Command mpibench measures Mica's point-to-point calls and collectives, and
// tunes its choice of algorithms for a machine.
//
//	mpirun -n 2 mpibench pingpong allreduce:8,1m
//	mpirun -n 8 mpibench tune
//
// See mpibench --help.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mica-mpi/mica/mpi"
)

const (
	statusFailed = 1
	statusUsage  = 2
)

func main() {
	o, err := parseCommandLine(os.Args[1:])
	switch {
	case err != nil:
		sayOnce(os.Stderr, fmt.Sprintln("mpibench:", err))
		os.Exit(statusUsage)
	case o.help:
		sayOnce(os.Stdout, usage(o.flags))
	case o.goroutines == 0:
		mpi.Main(o.rank(os.Stdout), mpi.WithFlags(o.flags))
	default:
		if err := mpi.Run(o.goroutines, o.rank(os.Stdout), mpi.WithFlags(o.flags)); err != nil {
			fmt.Fprintln(os.Stderr, "mpibench:", err)
			os.Exit(statusFailed)
		}
	}
}

// sayOnce joins the job only to let rank 0 speak for all of it.
func sayOnce(w io.Writer, text string) {
	session, err := mpi.Init()
	if err != nil {
		fmt.Fprint(w, text)
		return
	}
	if session.World().Rank() == 0 {
		fmt.Fprint(w, text)
	}
	// The barrier keeps a rank's exit from ending the job before rank 0 has spoken.
	if err := errors.Join(session.World().Barrier(), session.Finalize()); err != nil {
		fmt.Fprintln(os.Stderr, "mpibench:", err)
	}
}

// rank returns what each rank runs. Only rank 0 writes to out.
func (o *options) rank(out io.Writer) func(*mpi.Comm) error {
	return func(world *mpi.Comm) (err error) {
		if err := o.fits(world.Size()); err != nil {
			return onRankZero(world, err)
		}
		if o.cpuProfile != "" && (o.goroutines == 0 || world.Rank() == 0) {
			stop, failure := startProfile(o.cpuProfile, world.Rank())
			if failure != nil {
				return failure
			}
			defer func() { err = errors.Join(err, stop()) }()
		}
		m := &meter{method: o.method, world: world, ranksInProcess: max(1, o.goroutines)}
		run := o.runCases
		if o.tune {
			run = o.runTune
		}
		if world.Rank() != 0 {
			return run(m, io.Discard)
		}
		return run(m, out)
	}
}

// onRankZero keeps an error that every rank has found from being told by all.
func onRankZero(world *mpi.Comm, err error) error {
	if world.Rank() != 0 {
		return nil
	}
	return err
}

func (o *options) runCases(m *meter, out io.Writer) error {
	report := formats[o.format](out, job{Ranks: m.world.Size(), Goroutines: o.goroutines > 0})
	bar := newProgress(m.world, len(o.cases))
	defer bar.hide()
	for _, c := range o.cases {
		bar.begin(c.String())
		r, err := m.measure(c)
		if err != nil {
			return fmt.Errorf("%v: %w", c, err)
		}
		bar.hide()
		if err := report.add(r); err != nil {
			return err
		}
	}
	return report.finish()
}
