// Sgd trains a small neural network by data-parallel gradient descent. Every rank
// holds the whole network and takes a share of each batch. The gradients of one
// layer are a bucket, which Iallreduce sums while the backward pass goes on.
//
//	mpirun -n 4 sgd [--steps N] [--survive]
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

func main() {
	flags := pflag.NewFlagSet("sgd", pflag.ContinueOnError)
	steps := flags.Uint("steps", 300, "train on `n` batches")
	survive := flags.Bool("survive", false, "train on when ranks die; this sets mpi_ft_enable")
	options := []mpi.Option{mpi.WithFlags(flags)}
	flags.SetOutput(io.Discard) // every rank parses, but only rank 0 speaks
	err := flags.Parse(os.Args[1:])
	if args := params.Args(flags); err == nil && len(args) > 0 {
		err = fmt.Errorf("unexpected argument %q", args[0])
	} else if err == nil && *steps == 0 {
		err = errors.New("--steps must be at least 1")
	}
	if *survive {
		options = append(options, mpi.WithParam("mpi_ft_enable", "true"))
	}

	mpi.Main(func(world *mpi.Comm) error {
		switch {
		case err == nil:
			return run(&trainer{world: world, net: newNetwork(2, 96, 96, 96, 96, 96, 1), survives: *survive}, *steps, os.Stdout)
		case world.Rank() != 0:
			return nil
		case errors.Is(err, pflag.ErrHelp):
			fmt.Print("Usage: sgd [flags]\n\nTrains a neural network on all ranks.\n\n", flags.FlagUsages())
			return nil
		}
		return fmt.Errorf("%w (see sgd --help)", err)
	}, options...)
}

func run(t *trainer, steps uint, log io.Writer) error {
	say := func(format string, args ...any) {
		if t.world.Rank() == 0 {
			fmt.Fprintf(log, format, args...)
		}
	}
	for step := range steps {
		loss, err := t.step(step)
		if err != nil {
			return err
		}
		if step == 0 || (step+1)%max(steps/10, 1) == 0 || step+1 == steps {
			say("step %4d  loss %.5f\n", step+1, loss)
		}
	}
	say("overlap: %.0f%% of the buckets were summed before the backward pass ended; waiting for the rest took %.0f%% of the time\n",
		100*float64(t.hidden)/float64(steps)/float64(len(t.net)), 100*t.waited.Seconds()/t.elapsed.Seconds())

	var digests []string
	err := t.together(func(c *mpi.Comm) (err error) {
		digests, err = mpi.AllgatherObjects(c, t.net.digest())
		return err
	})
	if err != nil {
		return err
	}
	if len(slices.Compact(digests)) != 1 {
		return errors.New("the ranks ended with different weights")
	}
	say("every rank has the same weights, bit for bit (ranks: %d, SHA-256 %.16s)\n", t.world.Size(), digests[0])
	return nil
}
