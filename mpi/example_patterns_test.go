package mpi_test

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

func ExampleExchange() {
	err := mpi.Run(4, func(world *mpi.Comm) error {
		leaving := map[int][]float64{}
		if world.Rank()%2 == 1 {
			leaving[0] = []float64{float64(world.Rank()) / 2}
		}
		arrived, err := mpi.Exchange(world, leaving)
		if len(arrived) > 0 {
			fmt.Println("rank", world.Rank(), "got", arrived)
		}
		return err
	})
	fmt.Println(err)
	// Output:
	// rank 0 got map[1:[0.5] 3:[1.5]]
	// <nil>
}

func ExampleAllreduceExact() {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		var sum mpi.ExactSum
		sum.Add([]float64{1e100, 1, -1e100}[world.Rank()])
		total, err := mpi.AllreduceExact(world, &sum)
		if world.Rank() == 0 {
			fmt.Println(total)
		}
		return err
	})
	fmt.Println(err)
	// Output:
	// 1
	// <nil>
}

func ExampleIrecvObject() {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		if world.Rank() == 1 {
			return errorOf(mpi.IsendObject(world, []string{"mesh", "solve"}, 0, 0).Wait())
		}
		var steps []string
		request := mpi.IrecvObject(world, &steps, mpi.AnySource, 0)
		select {
		case <-request.Done():
			fmt.Println(steps)
		case <-time.After(time.Minute):
			_ = request.Cancel()
		}
		_, err := request.Wait()
		return err
	})
	fmt.Println(err)
	// Output:
	// [mesh solve]
	// <nil>
}

func ExampleComm_PsendInit() {
	const rows, width = 4, 2
	err := mpi.Run(2, func(world *mpi.Comm) error {
		image := make([]int, rows*width)
		if world.Rank() == 1 {
			recv, err := world.PrecvInit(mpi.Slice(image), 1, 0, 0)
			err = errors.Join(err, recv.Start(), errorOf(recv.Wait()), recv.Free())
			fmt.Println(image)
			return err
		}
		send, err := world.PsendInit(mpi.Slice(image), rows, 1, 0)
		if err != nil {
			return err
		}
		if err := send.Start(); err != nil {
			return err
		}
		var workers sync.WaitGroup
		for row := range rows {
			workers.Go(func() {
				image[row*width] = row
				_ = send.Pready(row) // Wait reports a failed run too
			})
		}
		workers.Wait()
		_, err = send.Wait()
		return errors.Join(err, send.Free())
	})
	fmt.Println(err)
	// Output:
	// [0 0 1 0 2 0 3 0]
	// <nil>
}
