// Heat lets a picture cool: bright pixels are hot, and each rank diffuses one
// tile of them. The result is the same, byte for byte, on any number of ranks.
//
//	mpirun -n 4 heat [--in FILE.png] [--out FILE.png] [--steps N] [--checkpoint FILE.npy] [--restart FILE.npy]
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

type config struct {
	in, out             string
	restart, checkpoint string
	steps               uint
}

func main() {
	var cfg config
	flags := pflag.NewFlagSet("heat", pflag.ContinueOnError)
	flags.StringVar(&cfg.in, "in", "", "start from this PNG `file` instead of the built-in picture")
	flags.StringVar(&cfg.out, "out", "heat.png", "write the result to this PNG `file`")
	flags.UintVar(&cfg.steps, "steps", 250, "run `n` steps of diffusion")
	flags.StringVar(&cfg.checkpoint, "checkpoint", "", "save the temperatures after the last step in this NumPy `file`")
	flags.StringVar(&cfg.restart, "restart", "", "start from this checkpoint `file`, and run --steps more")
	mca := mpi.WithFlags(flags)
	flags.SetOutput(io.Discard) // every rank parses, but only rank 0 speaks
	err := flags.Parse(os.Args[1:])
	if args := params.Args(flags); err == nil && len(args) > 0 {
		err = fmt.Errorf("unexpected argument %q", args[0])
	}
	if err == nil && cfg.in != "" && cfg.restart != "" {
		err = errors.New("give only one of --in and --restart")
	}

	mpi.Main(func(world *mpi.Comm) error {
		switch {
		case err == nil:
			return run(world, cfg, os.Stdout)
		case world.Rank() != 0:
			return nil
		case errors.Is(err, pflag.ErrHelp):
			fmt.Print("Usage: heat [flags]\n\nDiffuses heat across a picture.\n\n", flags.FlagUsages())
			return nil
		}
		return fmt.Errorf("%w (see heat --help)", err)
	}, mca)
}

// run is the whole job. Rank 0 alone touches pictures and writes to log; if it
// returns an error, the other ranks are ended with it.
func run(world *mpi.Comm, cfg config, log io.Writer) (err error) {
	if world.Rank() != 0 {
		log = io.Discard
	} else if err = checkOutputs(cfg); err != nil {
		return err
	}
	whole, err := start(world, cfg)
	if err != nil {
		return err
	}
	t, err := newTile(world, whole.size)
	if t == nil {
		return err // nil on a rank that a small picture has no work for
	}
	describe(log, t, world.Size())

	if cfg.restart != "" {
		err = t.restore(cfg.restart)
	} else {
		err = t.scatter(whole)
	}
	if err != nil {
		return err
	}
	began := time.Now()
	for step := uint(1); step <= cfg.steps; step++ {
		change, err := t.step()
		if err != nil {
			return err
		}
		if step%max(cfg.steps/10, 1) == 0 || step == cfg.steps {
			done := int(20 * step / cfg.steps)
			fmt.Fprintf(log, "[%-20s] step %d of %d, largest change %.3f K\n", strings.Repeat("#", done), step, cfg.steps, change)
		}
	}
	elapsed := time.Since(began)
	if cfg.checkpoint != "" {
		if err := t.checkpoint(cfg.checkpoint); err != nil {
			return err
		}
		fmt.Fprintf(log, "saved %s\n", cfg.checkpoint)
	}
	if err := errors.Join(t.gather(whole), t.free()); err != nil || world.Rank() != 0 {
		return err
	}
	if err := save(cfg.out, whole); err != nil {
		return err
	}
	fmt.Fprintf(log, "wrote %s; the steps took %v\n", cfg.out, elapsed.Round(time.Millisecond))
	return nil
}

func checkOutputs(cfg config) error {
	if err := checkWritable(cfg.out); err != nil || cfg.checkpoint == "" {
		return err
	}
	return checkWritable(cfg.checkpoint)
}

// start gives every rank the picture's size, and rank 0 its temperatures or, on a restart,
// room for them.
func start(world *mpi.Comm, cfg config) (whole field, err error) {
	if cfg.restart != "" {
		if whole.size, err = checkpointSize(world, cfg.restart); err == nil && world.Rank() == 0 {
			whole.kelvin = make([]float32, whole.size.X*whole.size.Y)
		}
		return whole, err
	}
	if world.Rank() == 0 {
		if whole, err = load(cfg.in); err != nil {
			return whole, err
		}
	}
	err = world.Bcast(mpi.Ptr(&whole.size), 0)
	return whole, err
}

// describe says how the work is divided, and which components carry it.
func describe(log io.Writer, t *tile, ranks int) {
	fmt.Fprintf(log, "heat: %d x %d pixels in %d x %d tiles; ranks at work: %d of %d\n",
		t.picture.X, t.picture.Y, t.tiles.X, t.tiles.Y, t.grid.Size(), ranks)
	for _, slot := range []string{"scatterv", "neighbor_alltoallw_init", "allreduce", "gatherv"} {
		fmt.Fprintf(log, "  %-24s coll/%s\n", slot, t.grid.Provider(slot))
	}
	var transports []string
	for peer := range t.grid.Size() {
		if name := "btl/" + t.grid.Transport(peer); !slices.Contains(transports, name) {
			transports = append(transports, name)
		}
	}
	fmt.Fprintf(log, "  %-24s %s\n", "transports", strings.Join(transports, ", "))
}
