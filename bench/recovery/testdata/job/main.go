// Job is Mica's side of the recovery benchmark. ../twin.c does the same in C.
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

const callsBeforeKill = 100

func main() {
	victim, _ := strconv.Atoi(os.Args[1])
	mpi.Main(func(world *mpi.Comm) (err error) {
		for calls := 0; err == nil; calls++ {
			if calls == callsBeforeKill && world.Rank() == victim {
				fmt.Println("killed", time.Now().UnixNano())
				world.Crash()
			}
			_, err = mpi.AllreduceValue(world, 1, mpi.Sum)
		}
		revokeErr := world.Revoke()
		rest, shrinkErr := world.Shrink()
		count, err := mpi.AllreduceValue(rest, 1, mpi.Sum)
		recovered := time.Now()
		// Output and the end of a rank would slow the others.
		if err = errors.Join(revokeErr, shrinkErr, err, rest.Barrier()); err == nil {
			fmt.Println("recovered", recovered.UnixNano(), count)
		}
		return err
	})
}
