package mpi_test

import (
	"fmt"
	"log"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

func ExampleComm_Send() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		if world.Rank() == 0 {
			return world.Send(mpi.Slice([]int32{2, 3, 5}), 1, 7)
		}
		primes := make([]int32, 10)
		status, err := world.Recv(mpi.Slice(primes), mpi.AnySource, mpi.AnyTag)
		if err != nil {
			return err
		}
		fmt.Println(primes[:status.Count], "from rank", status.Source, "with tag", status.Tag)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [2 3 5] from rank 0 with tag 7
}

// A ring of Sendrecv cannot deadlock, whatever the size.
func ExampleComm_Sendrecv() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		rank, size := world.Rank(), world.Size()
		var left int
		_, err := world.Sendrecv(mpi.Ptr(&rank), (rank+1)%size, 0, mpi.Ptr(&left), (rank+size-1)%size, 0)
		if err == nil && rank == 0 {
			fmt.Println(left)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2
}

// Each rank passes a value around a ring.
func ExampleComm_Isend() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		rank, size := world.Rank(), world.Size()
		mine, left := 10*rank, 0
		err := mpi.WaitAll(
			world.Irecv(mpi.Ptr(&left), (rank+size-1)%size, 0),
			world.Isend(mpi.Ptr(&mine), (rank+1)%size, 0),
		)
		if err == nil && world.Rank() == 0 {
			fmt.Println(left)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 30
}

// Results are taken as they arrive.
func ExampleWaitAny() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		if rank := world.Rank(); rank != 0 {
			return world.Send(mpi.Slice([]int{rank * rank}), 0, 0)
		}
		squares, requests := make([]int, world.Size()), make([]*mpi.Request, world.Size())
		for rank := 1; rank < world.Size(); rank++ {
			requests[rank] = world.Irecv(mpi.Ptr(&squares[rank]), rank, 0)
		}
		for sum := 0; ; {
			rank, _, err := mpi.WaitAny(requests...)
			if err != nil {
				return err
			}
			if rank == mpi.Undefined {
				fmt.Println(sum)
				return nil
			}
			sum += squares[rank]
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 14
}

// Nobody sends, so the receive is given up.
func ExampleRequest_Done() {
	err := mpi.Run(1, func(world *mpi.Comm) error {
		request := world.Irecv(mpi.Ptr(new(int)), mpi.AnySource, 0)
		select {
		case <-request.Done():
		case <-time.After(time.Millisecond):
			if err := request.Cancel(); err != nil {
				return err
			}
		}
		status, err := request.Wait()
		fmt.Println("cancelled:", status.Cancelled)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// cancelled: true
}

// A column of a matrix is sent from where it lies.
func ExampleView() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		if world.Rank() == 0 {
			matrix := []float64{
				1, 2, 3,
				4, 5, 6,
			}
			column := datatype.Vector(2, 1, 3, datatype.For[float64]())
			return world.Send(mpi.View(matrix[1:], 1, column), 1, 0)
		}
		column, _, err := mpi.RecvSlice[float64](world, 0, 0)
		fmt.Println(column)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [2 5]
}

func ExampleSendObject() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		if world.Rank() == 0 {
			return mpi.SendObject(world, []string{"north", "south"}, 1, 0)
		}
		regions, _, err := mpi.RecvObject[[]string](world, 0, 0)
		fmt.Println(regions)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [north south]
}
