// App stands for the reader's program, which the manual calls ./app.
package main

import (
	"cmp"

	"github.com/mica-mpi/mica/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		data := mpi.Slice(make([]float64, 1000))
		return cmp.Or(world.Bcast(data, 0), world.Allreduce(mpi.InPlace, data, mpi.Sum), world.Barrier())
	})
}
