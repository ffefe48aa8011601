// Demo is an ordinary Mica program, but for one blank import.
package main

import (
	"fmt"

	"github.com/mica-mpi/mica/mpi"

	_ "example.com/plugin"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		sum, err := mpi.AllreduceValue(world, world.Rank()+1, mpi.Sum)
		if err == nil && world.Rank() == 0 {
			fmt.Printf("sum %d by coll/%s over btl/%s\n", sum, world.Provider("allreduce"), world.Transport(world.Size()-1))
		}
		return err
	})
}
