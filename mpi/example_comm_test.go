package mpi_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/mica-mpi/mica/mpi"
)

// Info sets parameters for one communicator.
func ExampleComm_Dup() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		dup, err := world.Dup(mpi.Info{"coll_adapt_priority": "100"})
		if err != nil {
			return err
		}
		if world.Rank() == 0 {
			fmt.Println(world.Provider("ibcast"), dup.Provider("ibcast"))
		}
		return dup.Free()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// libnbc adapt
}

func ExampleComm_Split() {
	err := mpi.Run(6, func(world *mpi.Comm) error {
		sameParity, err := world.Split(world.Rank()%2, 0)
		if err != nil {
			return err
		}
		members := make([]int, sameParity.Size())
		err = sameParity.Allgather(mpi.Slice([]int{world.Rank()}), mpi.Slice(members))
		if err == nil && world.Rank() == 1 {
			fmt.Println(members)
		}
		return errors.Join(err, sameParity.Free())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 3 5]
}

// Neighbors come by dimension, the lower one first. Beyond an edge there is none,
// and its block stays as it was.
func ExampleComm_CartCreate() {
	err := mpi.Run(6, func(world *mpi.Comm) error {
		grid, err := world.CartCreate([]int{2, 3}, []bool{false, false})
		if err != nil {
			return err
		}
		neighbors := []int{-1, -1, -1, -1}
		err = grid.NeighborAllgather(mpi.Slice([]int{grid.Rank()}), mpi.Slice(neighbors))
		if err == nil && world.Rank() == 1 {
			fmt.Println(neighbors)
		}
		return errors.Join(err, grid.Free())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [-1 4 0 2]
}

// The even and the odd ranks each get the sum of the others.
func ExampleComm_IntercommCreate() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		parity := world.Rank() % 2
		half, err := world.Split(parity, 0)
		if err != nil {
			return err
		}
		both, err := half.IntercommCreate(0, world, 1-parity, 0)
		if err != nil {
			return err
		}
		sum, err := mpi.AllreduceValue(both, world.Rank(), mpi.Sum)
		if err == nil && world.Rank() == 0 {
			fmt.Println(sum)
		}
		return errors.Join(err, both.Free(), half.Free())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 4
}
