package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"go.uber.org/fx"

	"github.com/mica-mpi/mica/mpi"
)

// Under mpirun each process is a rank. With no launcher, the job has one.
func ExampleMain() {
	mpi.Main(func(world *mpi.Comm) error {
		fmt.Printf("rank %d of %d\n", world.Rank(), world.Size())
		return nil
	})
	// Output: rank 0 of 1
}

// The first error ends the job, and wakes the ranks that wait.
func ExampleRun() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		if world.Rank() == 2 {
			return errors.New("out of coffee")
		}
		return world.Barrier()
	})
	fmt.Println(err)
	// Output: rank 2: out of coffee
}

func ExampleInit() {
	session, err := mpi.Init()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(session.World().Size())
	if err := session.Finalize(); err != nil {
		log.Fatal(err)
	}
	// Output: 1
}

func ExampleModule() {
	app := fx.New(fx.NopLogger, mpi.Module(), fx.Invoke(func(world *mpi.Comm) { fmt.Println(world.Name()) }))
	if err := app.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	if err := app.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: world
}

func ExampleWithParam() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		if world.Rank() == 0 {
			fmt.Println(world.Algorithm("allreduce", 1<<20))
		}
		return nil
	}, mpi.WithParam("coll_tuned_allreduce_algorithm", "ring"))
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// ring
}
