package main

import (
	"maps"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// matrix is one rank's block of rows. It needs the elements of a vector in its own rows, and
// a halo of those in other ranks'.
type matrix struct {
	// entries are in the order of the file. A Row counts from this rank's first, and a
	// Column is an index in vector.
	entries []entry
	vector  []float64 // this rank's elements, and then the halo
	// lent are the rows that are in other ranks' halos, and outgoing their elements.
	lent     []int
	outgoing []float64
	swap     *mpi.Request
}

// distribute gives each rank a block of the rows of rank 0's system.
func distribute(c *mpi.Comm, whole system) (a *matrix, b []float64, err error) {
	n := len(whole.b)
	if err := c.Bcast(mpi.Ptr(&n), 0); err != nil {
		return nil, nil, err
	}
	blockRows := (n + c.Size() - 1) / c.Size()
	entries, bs := make([][]entry, c.Size()), make([][]float64, c.Size())
	for _, e := range whole.entries {
		entries[e.Row/blockRows] = append(entries[e.Row/blockRows], e)
	}
	for row, value := range whole.b {
		bs[row/blockRows] = append(bs[row/blockRows], value)
	}
	a = new(matrix)
	if a.entries, err = mpi.ScatterSlices(c, entries, 0); err != nil {
		return nil, nil, err
	}
	if b, err = mpi.ScatterSlices(c, bs, 0); err != nil {
		return nil, nil, err
	}
	return a, b, a.connect(c, blockRows, len(b))
}

// connect finds the halo, and prepares its swap.
func (a *matrix) connect(c *mpi.Comm, blockRows, rows int) error {
	var halo []int
	for _, e := range a.entries {
		if e.Column/blockRows != c.Rank() {
			halo = append(halo, e.Column)
		}
	}
	slices.Sort(halo)
	halo = slices.Compact(halo)
	for i, e := range a.entries {
		column := e.Column % blockRows
		if place, found := slices.BinarySearch(halo, e.Column); found {
			column = rows + place
		}
		a.entries[i].Row, a.entries[i].Column = e.Row%blockRows, column
	}

	// A rank knows whose rows it needs, but not who needs its own.
	needed := map[int][]int{}
	for _, column := range halo {
		needed[column/blockRows] = append(needed[column/blockRows], column%blockRows)
	}
	asked, err := mpi.Exchange(c, needed)
	if err != nil {
		return err
	}
	sources, recvCounts, _ := flatten(needed)
	dests, sendCounts, lent := flatten(asked)
	graph, err := c.DistGraphCreateAdjacent(sources, dests)
	if err != nil {
		return err
	}
	a.vector, a.lent, a.outgoing = make([]float64, rows+len(halo)), lent, make([]float64, len(lent))
	a.swap, err = graph.NeighborAlltoallvInit(mpi.Slice(a.outgoing).Blocks(sendCounts, nil), mpi.Slice(a.vector[rows:]).Blocks(recvCounts, nil))
	return err
}

// flatten lists the ranks in order, how many rows each has, and those rows.
func flatten(rowsByRank map[int][]int) (ranks, counts, rows []int) {
	ranks = slices.Sorted(maps.Keys(rowsByRank))
	for _, rank := range ranks {
		counts, rows = append(counts, len(rowsByRank[rank])), append(rows, rowsByRank[rank]...)
	}
	return ranks, counts, rows
}

// multiply sets y to A x. A row's terms are added in the order of the file, on whichever
// rank it lies. Adding the local ones first would hide the swap, but change the bits.
func (a *matrix) multiply(y, x []float64) error {
	for i, row := range a.lent {
		a.outgoing[i] = x[row]
	}
	if err := a.swap.Start(); err != nil {
		return err
	}
	copy(a.vector, x)
	clear(y)
	if _, err := a.swap.Wait(); err != nil {
		return err
	}
	for _, e := range a.entries {
		y[e.Row] += e.Value * a.vector[e.Column]
	}
	return nil
}
