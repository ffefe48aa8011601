// Lookup counts the twin primes below a limit. The ranks of each node share one table of primes,
// and all ranks draw their work from one counter.
package main

import (
	"errors"
	"fmt"

	"github.com/mica-mpi/mica/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		const limit = 10_000_000
		twins, err := countTwins(world, limit)
		if err == nil && world.Rank() == 0 {
			fmt.Println(twins, "pairs of twin primes lie below", limit)
		}
		return err
	})
}

const taskNumbers = 100_000

func countTwins(world *mpi.Comm, limit int) (twins int, err error) {
	table, err := shareTable(world, limit)
	if err != nil {
		return 0, err
	}
	counter, err := mpi.AllocWindow[int](world, 1)
	if err != nil {
		return 0, err
	}
	composite := table.Whole()
	if composite == nil {
		return 0, errors.New("the ranks of this node cannot share memory")
	}
	for {
		// Rank 0 makes no call to serve this, and works like the others.
		first, err := counter.FetchAndOp(taskNumbers, 0, 0, mpi.Sum)
		if err != nil {
			return 0, err
		}
		if first >= limit {
			break
		}
		for n := max(first, 2); n < min(first+taskNumbers, limit-2); n++ {
			if !composite[n] && !composite[n+2] {
				twins++
			}
		}
	}
	twins, err = mpi.AllreduceValue(world, twins, mpi.Sum)
	return twins, errors.Join(err, counter.Free(), table.Free())
}

// shareTable returns a window on this node that says which numbers are composite. Each of the
// node's ranks sieves a part.
func shareTable(world *mpi.Comm, limit int) (*mpi.Window[bool], error) {
	node, err := world.SplitShared(0)
	if err != nil {
		return nil, err
	}
	low, high := limit*node.Rank()/node.Size(), limit*(node.Rank()+1)/node.Size()
	table, err := mpi.AllocWindow[bool](node, high-low)
	if err != nil {
		return nil, err
	}
	part := table.Local()
	for factor := 2; factor*factor < high; factor++ {
		for n := max(factor, (low+factor-1)/factor) * factor; n < high; n += factor {
			part[n-low] = true
		}
	}
	return table, errors.Join(table.Fence(), node.Free())
}
