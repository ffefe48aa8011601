// Kubernetes is an ordinary MPI program, which integrates 4/(1+x²) from 0 to 1 to find π.
// The files beside it run it as a Kubernetes Job: see docs/kubernetes.md.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/mpi"
)

func main() {
	steps := pflag.Int("steps", 100_000_000, "number of intervals")
	mca := mpi.WithFlags(pflag.CommandLine)
	pflag.Parse()
	mpi.Main(func(world *mpi.Comm) error {
		if *steps < 1 {
			return errors.New("--steps must be at least 1")
		}
		host, err := os.Hostname()
		if err != nil {
			return err
		}
		fmt.Printf("rank %d of %d runs on %s\n", world.Rank(), world.Size(), host)

		width, area := 1/float64(*steps), 0.0
		for i := world.Rank(); i < *steps; i += world.Size() {
			x := (float64(i) + 0.5) * width
			area += 4 / (1 + x*x) * width
		}
		pi, err := mpi.AllreduceValue(world, area, mpi.Sum)
		if err == nil && world.Rank() == 0 {
			fmt.Printf("pi is %.9f\n", pi)
		}
		return err
	}, mca)
}
