package mpi_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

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

// Only the root needs a receive buffer.
func ExampleComm_Reduce() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		var highest []int
		if world.Rank() == 0 {
			highest = make([]int, 2)
		}
		err := world.Reduce(mpi.Slice([]int{world.Rank(), -world.Rank()}), mpi.Slice(highest), mpi.Max, 0)
		if err == nil && world.Rank() == 0 {
			fmt.Println(highest)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [2 0]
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

// The root shares out a slice, and gathers it again.
func ExampleComm_Scatter() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		var all []int
		if world.Rank() == 0 {
			all = []int{1, 2, 3, 4, 5, 6}
		}
		mine := make([]int, 2)
		if err := world.Scatter(mpi.Slice(all), mpi.Slice(mine), 0); err != nil {
			return err
		}
		slices.Reverse(mine)
		err := world.Gather(mpi.Slice(mine), mpi.Slice(all), 0)
		if err == nil && world.Rank() == 0 {
			fmt.Println(all)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [2 1 4 3 6 5]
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
