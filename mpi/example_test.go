package mpi_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/mica-mpi/mica/datatype"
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

// Any value without pointers travels as it lies in memory.
func ExampleComm_Bcast() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		var settings struct {
			Steps int
			Rate  float64
		}
		if world.Rank() == 0 {
			settings.Steps, settings.Rate = 100, 0.5
		}
		err := world.Bcast(mpi.Ptr(&settings), 0)
		if err == nil && world.Rank() == 2 {
			fmt.Println(settings)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// {100 0.5}
}

func ExampleComm_Allreduce() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		values := []float64{1, float64(world.Rank())}
		err := world.Allreduce(mpi.InPlace, mpi.Slice(values), mpi.Sum)
		if err == nil && world.Rank() == 0 {
			fmt.Println(values)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [4 6]
}

func ExampleComm_Iallreduce() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		total := world.Rank()
		request := world.Iallreduce(mpi.InPlace, mpi.Ptr(&total), mpi.Sum)
		// Work that leaves total alone overlaps the sum here.
		_, err := request.Wait()
		if err == nil && world.Rank() == 0 {
			fmt.Println(total)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 6
}

// A persistent request reads its buffers afresh at each start.
func ExampleComm_AllreduceInit() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		value := 1
		double, err := world.AllreduceInit(mpi.InPlace, mpi.Ptr(&value), mpi.Sum)
		if err != nil {
			return err
		}
		for range 10 {
			if err := double.Start(); err != nil {
				return err
			}
			if _, err := double.Wait(); err != nil {
				return err
			}
		}
		if world.Rank() == 0 {
			fmt.Println(value)
		}
		return double.Free()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1024
}

func ExampleComm_Gatherv() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		mine := []byte([]string{"a", "bb", "ccc"}[world.Rank()])
		all := make([]byte, 6)
		err := world.Gatherv(mpi.Slice(mine), mpi.Slice(all).Blocks([]int{1, 2, 3}, nil), 0)
		if err == nil && world.Rank() == 0 {
			fmt.Println(string(all))
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// abbccc
}

// Block i goes to rank i.
func ExampleComm_Alltoall() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		base := 10 * world.Rank()
		got := make([]int, 3)
		err := world.Alltoall(mpi.Slice([]int{base, base + 1, base + 2}), mpi.Slice(got))
		if err == nil && world.Rank() == 1 {
			fmt.Println(got)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 11 21]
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

func ExampleNewOp() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		type interval struct{ Low, High int }
		hull := mpi.NewOp(func(in, inout []interval) {
			for i, a := range in {
				inout[i] = interval{min(a.Low, inout[i].Low), max(a.High, inout[i].High)}
			}
		}, true)
		all, err := mpi.AllreduceValue(world, interval{world.Rank(), world.Rank() + 5}, hull)
		if err == nil && world.Rank() == 0 {
			fmt.Println(all)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// {0 7}
}

// Which rank has the greatest load?
func ExampleAllreduceValue() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		load := mpi.Loc[float64]{Value: []float64{0.2, 0.9, 0.4}[world.Rank()], Index: world.Rank()}
		busiest, err := mpi.AllreduceValue(world, load, mpi.MaxLoc)
		if err == nil && world.Rank() == 0 {
			fmt.Println(busiest.Index, busiest.Value)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 0.9
}

func ExampleAllgatherSlices() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		parts, err := mpi.AllgatherSlices(world, make([]int, world.Rank()))
		if err == nil && world.Rank() == 0 {
			fmt.Println(parts)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [[] [0] [0 0]]
}

func ExampleBcastObject() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		var ports map[string]int
		if world.Rank() == 0 {
			ports = map[string]int{"http": 80, "ssh": 22}
		}
		ports, err := mpi.BcastObject(world, ports, 0)
		if err == nil && world.Rank() == 1 {
			fmt.Println(ports)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// map[http:80 ssh:22]
}
