package main

import (
	"errors"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

var haloBenchmark = &benchmark{
	name: "halo", unit: microseconds, minRanks: 1, blocks: oneBlock, gauge: (*meter).time, open: openHalo,
	slot:  coll.NeighborAlltoallw.Slot(coll.Persistent),
	sizes: "64..4k", maxBytes: 256 << 10, // a tile grows with the square of its edge
}

// A halo swaps the outer rows and columns of square tiles on a periodic grid, by one
// persistent NeighborAlltoallw.
type halo struct {
	buffers
	grid      *mpi.Cart
	count     int
	edges     [4]edge // above, below, left, right
	neighbors []int
	request   *mpi.Request
}

// An edge is where a tile's outer line starts, and where the border beside it does.
type edge struct{ inner, border, stride int }

func openHalo(comm *mpi.Comm, count int) (workload, error) {
	side := count + 2
	h := &halo{buffers: newBuffers(comm, side*side, side*side), count: count, edges: [...]edge{
		{side + 1, 1, 1}, {count*side + 1, (count+1)*side + 1, 1},
		{side + 1, side, side}, {side + count, side + count + 1, side},
	}}
	dims, err := mpi.DimsCreate(comm.Size(), []int{0, 0})
	if err != nil {
		return nil, err
	}
	if h.grid, err = comm.CartCreate(dims, []bool{true, true}); err != nil {
		return nil, err
	}
	if h.neighbors, _, err = h.grid.Neighbors(); err != nil {
		return nil, err
	}
	var send, recv []mpi.Buffer
	for _, e := range h.edges {
		line := datatype.Vector(count, 1, e.stride, float64Type)
		send, recv = append(send, mpi.View(h.send[e.inner:], 1, line)), append(recv, mpi.View(h.recv[e.border:], 1, line))
	}
	h.request, err = h.grid.NeighborAlltoallwInit(send, recv)
	return h, err
}

func (h *halo) run(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		err = startAndWait(h.request)
	}
	return err
}

func (h *halo) check() error {
	borders := make(map[int]float64)
	for i, e := range h.edges {
		for k := range h.count {
			borders[e.border+k*e.stride] = h.input(h.neighbors[i], h.edges[i^1].inner+k*e.stride)
		}
	}
	return h.expect(func(i int) float64 {
		if want, found := borders[i]; found {
			return want
		}
		return invalid
	})
}

func (h *halo) close() error { return errors.Join(h.request.Free(), h.grid.Free()) }
