package main

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// iterate computes and reduces until it is killed. Rank 3 reads the file that the
// second argument names, and is "late" or "hung" while that says so.
func iterate(world *mpi.Comm) error {
	gradient, loss := mpi.Slice(make([]float64, 64<<10)), mpi.Slice(make([]float64, 1))
	window, err := mpi.AllocWindow[int](world, 1) // so that the windows' series are served too
	if err == nil {
		_, err = window.FetchAndOp(1, world.Rank(), 0, mpi.Sum)
	}
	for err == nil {
		time.Sleep(10 * time.Millisecond)
		if world.Rank() == 3 {
			switch state, _ := os.ReadFile(os.Args[2]); string(state) {
			case "late":
				time.Sleep(50 * time.Millisecond) // longer than a host delays an acknowledgement
			case "hung":
				time.Sleep(time.Hour)
			}
		}
		err = errors.Join(world.Allreduce(mpi.InPlace, loss, mpi.Sum), world.Allreduce(mpi.InPlace, gradient, mpi.Sum))
	}
	return err
}

// targets has rank 0 print the list that it serves on port 9400.
func targets(world *mpi.Comm) error {
	if world.Rank() != 0 {
		return nil
	}
	response, err := http.Get("http://127.0.0.1:9400/targets")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}
