package main

import (
	"errors"
	"fmt"

	"github.com/mica-mpi/mica/mpi"
)

// A constructor makes a communicator. Its benchmark times that and the Free.
type constructor struct {
	name string
	// prepare makes the parent, if that is not the world.
	prepare func(*construction) (*mpi.Comm, error)
	build   func(*construction) (*mpi.Comm, error)
	// want is where a rank of the world belongs in the result.
	want    func(*construction) place
	barrier bool // the result serves one Barrier
	inter   bool
}

// A place is a rank and the size of its communicator.
type place struct{ rank, size int }

func samePlace(c *construction) place { return c.place }
func reversed(c *construction) place  { return place{c.size - 1 - c.rank, c.size} }

var constructors = []constructor{
	{name: "comm_dup", build: dup, want: samePlace},
	{name: "comm_dup_barrier", build: dup, want: samePlace, barrier: true},
	{name: "comm_split", build: splitReversed, want: reversed},
	{name: "comm_split_barrier", build: splitReversed, want: reversed, barrier: true},
	{
		name:    "comm_split_shared",
		prepare: func(c *construction) (*mpi.Comm, error) { return c.world.SplitShared(0) },
		build:   func(c *construction) (*mpi.Comm, error) { return c.world.SplitShared(-c.rank) },
		want:    func(c *construction) place { return place{c.parent.Size() - 1 - c.parent.Rank(), c.parent.Size()} },
	},
	{name: "comm_create", build: func(c *construction) (*mpi.Comm, error) { return c.world.Create(c.group) }, want: samePlace},
	{name: "cart_create", build: makeGrid, want: samePlace},
	{name: "cart_sub", prepare: makeGrid, build: firstDimension, want: samePlace},
	{name: "graph_create", build: func(c *construction) (*mpi.Comm, error) { return c.world.GraphCreate(c.ring) }, want: samePlace},
	{
		name: "dist_graph_create", want: samePlace,
		build: func(c *construction) (*mpi.Comm, error) {
			return c.world.DistGraphCreate([]int{c.rank}, c.ring[c.rank:][:1])
		},
	},
	{
		name: "dist_graph_create_adjacent", want: samePlace,
		build: func(c *construction) (*mpi.Comm, error) {
			return c.world.DistGraphCreateAdjacent(c.ring[c.rank], c.ring[c.rank])
		},
	},
	{
		name: "intercomm_create", inter: true, prepare: splitByParity, build: joinParities,
		want: func(c *construction) place { return place{c.rank / 2, (c.size + 1 - c.rank%2) / 2} },
	},
	{
		name: "intercomm_merge", inter: true, prepare: splitAndJoinParities,
		build: func(c *construction) (*mpi.Comm, error) { return c.parent.Merge(c.rank%2 == 1) },
		want:  func(c *construction) place { return place{c.rank/2 + c.rank%2*((c.size+1)/2), c.size} },
	},
}

func dup(c *construction) (*mpi.Comm, error)           { return c.world.Dup() }
func splitReversed(c *construction) (*mpi.Comm, error) { return c.world.Split(0, -c.rank) }
func splitByParity(c *construction) (*mpi.Comm, error) { return c.world.Split(c.rank%2, 0) }

func makeGrid(c *construction) (*mpi.Comm, error) {
	return commOf(c.world.CartCreate([]int{c.size, 1}, []bool{true, true}))
}

func firstDimension(c *construction) (*mpi.Comm, error) {
	grid, _ := c.parent.Cart()
	return commOf(grid.Sub([]bool{true, false}))
}

func commOf(cart *mpi.Cart, err error) (*mpi.Comm, error) {
	if err != nil {
		return nil, err
	}
	return cart.Comm, nil
}

func joinParities(c *construction) (*mpi.Comm, error) {
	return c.parent.IntercommCreate(0, c.world, 1-c.rank%2, dataTag)
}

func splitAndJoinParities(c *construction) (_ *mpi.Comm, err error) {
	if c.parent, err = splitByParity(c); err != nil {
		return nil, err
	}
	inter, err := joinParities(c)
	return inter, errors.Join(err, c.parent.Free())
}

func (k *constructor) benchmark() *benchmark {
	b := &benchmark{name: k.name, unit: microseconds, minRanks: 1, sizeless: true, blocks: oneBlock, gauge: (*meter).time, open: k.open}
	if k.inter {
		b.minRanks = 2
	}
	return b
}

type construction struct {
	*constructor
	place
	world, parent *mpi.Comm
	group         mpi.Group
	ring          [][]int // each rank's two neighbors
	got           place
}

func (k *constructor) open(world *mpi.Comm, _ int) (_ workload, err error) {
	c := &construction{constructor: k, place: place{world.Rank(), world.Size()}, world: world, group: world.Group()}
	for rank := range c.size {
		c.ring = append(c.ring, []int{(rank + c.size - 1) % c.size, (rank + 1) % c.size})
	}
	if k.prepare != nil {
		c.parent, err = k.prepare(c)
	}
	return c, err
}

func (c *construction) fill() { c.got = place{invalid, invalid} }

func (c *construction) run(n int) error {
	for range n {
		made, err := c.build(c)
		if err != nil {
			return err
		}
		if c.barrier {
			err = made.Barrier()
		}
		c.got = place{made.Rank(), made.Size()}
		if err := errors.Join(err, made.Free()); err != nil {
			return err
		}
	}
	return nil
}

func (c *construction) check() error {
	if want := c.want(c); c.got != want {
		return fmt.Errorf("wrong result on rank %d: it became rank %d of %d, not %d of %d", c.rank, c.got.rank, c.got.size, want.rank, want.size)
	}
	return nil
}

func (c *construction) close() error {
	if c.parent == nil {
		return nil
	}
	return c.parent.Free()
}
