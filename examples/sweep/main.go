// Sweep scans the logistic map for chaos. Rank 0, the manager, hands out one growth rate
// at a time, and the other ranks work. Any worker may be killed at any moment: its task
// goes to another, and every result is printed exactly once.
//
//	mpirun -n 4 --with-ft ulfm sweep [--tasks N] [--crashes N]
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

func main() {
	var s sweep
	flags := pflag.NewFlagSet("sweep", pflag.ContinueOnError)
	flags.UintVar(&s.tasks, "tasks", 40, "try `n` growth rates from 3.5 to 4")
	flags.UintVar(&s.iterations, "iterations", 1_000_000, "follow each for `n` generations")
	flags.UintVar(&s.crashes, "crashes", 0, "have workers 1 to `n` die, worker i during its task number i")
	mca := mpi.WithFlags(flags)
	flags.SetOutput(io.Discard) // every rank parses, but only rank 0 speaks
	err := flags.Parse(os.Args[1:])
	if args := params.Args(flags); err == nil && len(args) > 0 {
		err = fmt.Errorf("unexpected argument %q", args[0])
	} else if err == nil && s.iterations == 0 {
		err = errors.New("--iterations must be at least 1")
	}

	mpi.Main(func(world *mpi.Comm) error {
		switch {
		case err == nil:
			return s.run(world, os.Stdout)
		case world.Rank() != managerRank:
			return nil
		case errors.Is(err, pflag.ErrHelp):
			fmt.Print("Usage: sweep [flags]\n\nPrints the Lyapunov exponent of the logistic map at many rates.\n\n", flags.FlagUsages())
			return nil
		}
		return fmt.Errorf("%w (see sweep --help)", err)
	}, mca)
}

type sweep struct{ tasks, iterations, crashes uint }

func (s sweep) run(world *mpi.Comm, out io.Writer) error {
	if world.Rank() != managerRank {
		return s.work(world)
	}
	return newManager(s, world, out).run()
}

func (s sweep) rate(task int) float64 { return 3.5 + 0.5*float64(task)/float64(s.tasks) }

// exponent is the Lyapunov exponent at a task's rate, which is positive where the map is chaotic.
func (s sweep) exponent(task int) float64 {
	rate, x, sum := s.rate(task), 0.4, 0.0
	for range s.iterations {
		x = rate * x * (1 - x)
		sum += math.Log(math.Abs(rate * (1 - 2*x)))
	}
	return sum / float64(s.iterations)
}

// work answers the manager's tasks until it says that none is left.
func (s sweep) work(world *mpi.Comm) error {
	for count := 1; ; count++ {
		var task int
		if _, err := world.Recv(mpi.Ptr(&task), managerRank, 0); err != nil || task == noTask {
			return err
		}
		result := s.exponent(task)
		if count == world.Rank() && uint(count) <= s.crashes {
			world.Crash()
		}
		if err := world.Send(mpi.Ptr(&result), managerRank, 0); err != nil {
			return err
		}
	}
}
