// Survivor is the job that the tests of dead ranks and cut links launch. Its first
// argument names what it does.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/test/internal/soak"
)

func main() {
	number, err := strconv.Atoi(os.Args[2])
	if err != nil {
		panic(err)
	}
	mpi.Main(func(world *mpi.Comm) error {
		switch os.Args[1] {
		case "soak": // with that plan
			return soak.Plan(number).Run(world, os.Stdout)
		case "kill-first": // so many ranks
			if world.Rank() < number {
				time.AfterFunc(200*time.Millisecond, world.Crash)
			}
			return sumUntil(world, world.Size()-number)
		default: // "until" so many are left
			return sumUntil(world, number)
		}
	})
}

// sumUntil adds up the world ranks again and again, until at most size are left.
func sumUntil(world *mpi.Comm, size int) (err error) {
	var sum int
	for c, reported := world, 0; c.Size() > size; {
		c, err = mpi.Survive(c, func(c *mpi.Comm) (err error) {
			time.Sleep(10 * time.Millisecond)
			sum, err = mpi.AllreduceValue(c, world.Rank(), mpi.Sum)
			return err
		})
		if err != nil {
			return err
		}
		if reported != c.Size() {
			reported = c.Size()
			fmt.Println("running on", reported)
		}
	}
	fmt.Printf("rank %d goes on, with the sum %d\n", world.Rank(), sum)
	return nil
}
