// Cg solves A x = b by conjugate gradients, for a symmetric positive definite matrix in a
// Matrix Market file. Its dot products are exact, so it prints the same bits on any number
// of ranks. Without a file for b, it takes the b for which x is all ones.
//
//	mpirun -n 4 cg [--output x.mtx] A.mtx [b.mtx]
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
	var j job
	flags := pflag.NewFlagSet("cg", pflag.ContinueOnError)
	flags.Float64Var(&j.tolerance, "tolerance", 1e-10, "stop when the residual is this `fraction` of b")
	flags.UintVar(&j.iterations, "iterations", 100_000, "fail after `n` iterations")
	flags.StringVar(&j.output, "output", "", "write x to this Matrix Market `file`")
	mca := mpi.WithFlags(flags)
	flags.SetOutput(io.Discard) // every rank parses, but only rank 0 speaks
	err := flags.Parse(os.Args[1:])
	if j.inputs = params.Args(flags); err == nil && (len(j.inputs) < 1 || len(j.inputs) > 2) {
		err = errors.New("name a file for A, and perhaps one for b")
	} else if err == nil && !(j.tolerance >= 0) {
		err = errors.New("--tolerance must be at least 0")
	}

	mpi.Main(func(world *mpi.Comm) error {
		switch {
		case err == nil:
			return j.run(world, os.Stdout)
		case world.Rank() != 0:
			return nil
		case errors.Is(err, pflag.ErrHelp):
			fmt.Print("Usage: cg [flags] A.mtx [b.mtx]\n\nSolves A x = b by conjugate gradients.\n\n", flags.FlagUsages())
			return nil
		}
		return fmt.Errorf("%w (see cg --help)", err)
	}, mca)
}

type job struct {
	inputs     []string
	output     string
	tolerance  float64
	iterations uint
}

func (j job) run(world *mpi.Comm, out io.Writer) error {
	var whole system
	var err error
	if world.Rank() == 0 {
		if whole, err = readSystem(j.inputs); err != nil {
			return err
		}
	}
	a, b, err := distribute(world, whole)
	if err != nil {
		return err
	}
	s, err := solve(world, a, b, j.tolerance, j.iterations)
	if errors.Is(err, errUnsolved) && world.Rank() != 0 {
		return nil // rank 0 says so
	} else if err != nil {
		return err
	}
	parts, err := mpi.GatherSlices(world, s.x, 0)
	if err != nil || world.Rank() != 0 {
		return err
	}
	x := slices.Concat(parts...)
	_, err = fmt.Fprintf(out, "%d unknowns, %d iterations\nrelative residual %v\nx from %v to %v, norm %v\n",
		len(x), s.iterations, s.residual, slices.Min(x), slices.Max(x), s.norm)
	if err != nil || j.output == "" {
		return err
	}
	return writeVector(j.output, x)
}
