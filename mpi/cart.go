package mpi

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// Cart is a communicator whose ranks lie on a grid in row-major order: the last
// coordinate varies fastest. Pass its Comm to functions such as [AllreduceValue].
//
// A rank outside the grid gets a nil *Cart, so test for that before any other use,
// a deferred Free included. Cart's own methods accept nil as those of a nil Comm
// do, but Go cannot reach an embedded field through a nil pointer: selecting Comm,
// or any method promoted from it, panics.
type Cart struct{ *Comm }

// topology is a grid's shape. A graph's is empty, since its neighbors say it all.
type topology struct {
	dims     []int
	periodic []bool
	weights  *edgeWeights // nil unless it is a weighted graph
}

// CartCreate lays the first ranks of the intracommunicator c, in order, on a grid
// of dims, and returns nil on those left over. periodic says which dimensions wrap
// around; if it is nil, none does. Every rank passes the same. [DimsCreate]
// chooses dims that use all ranks.
func (c *Comm) CartCreate(dims []int, periodic []bool, info ...Info) (*Cart, error) {
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	return asCart(c.construct(calls.CartCreate, info, func(b *newLayout, agree agreeFunc) error {
		grid := &topology{dims: slices.Clone(dims), periodic: slices.Clone(periodic)}
		size, refusal := grid.size(c.Size())
		arguments := " with dims " + formatList(dims, strconv.Itoa) + ", periodic " + formatList(periodic, strconv.FormatBool)
		_, err := agree(contribution{refusal: cmp.Or(c.needIntra(), refusal), arguments: arguments})
		if err == nil && c.Rank() < size {
			b.Local = c.core.Local[:size]
			b.layGrid(grid, c.Rank())
		}
		return err
	}))
}

// formatList is fmt's %v, which would take a tenth of a constructor's time.
func formatList[T any](list []T, format func(T) string) string {
	text := append(make([]byte, 0, 32), '[')
	for i, item := range list {
		if i > 0 {
			text = append(text, ' ')
		}
		text = append(text, format(item)...)
	}
	return string(append(text, ']'))
}

func asCart(c *Comm, err error) (*Cart, error) {
	if c == nil {
		return nil, err
	}
	return &Cart{c}, nil
}

// size checks the grid, and returns its number of ranks.
func (t *topology) size(available int) (int, error) {
	if len(t.periodic) != len(t.dims) {
		return 0, errs.New(errs.ErrTopology, "periodic has %d entries for %d dimensions; give one for each", len(t.periodic), len(t.dims))
	}
	size := 1
	for dim, length := range t.dims {
		if length < 1 {
			return 0, errs.New(errs.ErrTopology, "dimension %d has size %d; it must be at least 1, and DimsCreate can choose it", dim, length)
		}
		if length > available/size {
			return 0, errs.New(errs.ErrTopology, "a grid of %v needs more than the communicator's %d ranks", t.dims, available)
		}
		size *= length
	}
	return size, nil
}

func (b *newLayout) layGrid(grid *topology, rank int) {
	neighbors := slices.Grow([]int(nil), 2*len(grid.dims))
	stride := len(b.Local)
	for dim, length := range grid.dims {
		stride /= length
		neighbors = append(neighbors, grid.step(rank, dim, stride, -1), grid.step(rank, dim, stride, 1))
	}
	b.topology, b.Topology.Grid = grid, true
	b.Topology.Sources, b.Topology.Destinations = neighbors, neighbors
}

func (t *topology) coords(rank int) []int {
	coords := make([]int, len(t.dims))
	for dim, length := range slices.Backward(t.dims) {
		coords[dim], rank = rank%length, rank/length
	}
	return coords
}

// rankAt returns ProcNull for a place off the grid.
func (t *topology) rankAt(coords []int) int {
	rank := 0
	for dim, length := range t.dims {
		at := coords[dim]
		if t.periodic[dim] {
			at = (at%length + length) % length
		}
		if at < 0 || at >= length {
			return ProcNull
		}
		rank = rank*length + at
	}
	return rank
}

func (t *topology) shift(rank, dim, disp int) (source, dest int) {
	length, stride := t.dims[dim], 1
	for _, inner := range t.dims[dim+1:] {
		stride *= inner
	}
	if t.periodic[dim] {
		disp %= length
	}
	disp = max(-length, min(disp, length)) // so that the sums cannot overflow
	return t.step(rank, dim, stride, -disp), t.step(rank, dim, stride, disp)
}

// step returns the rank that lies disp along dim, or ProcNull. Neighbors in dim are
// stride ranks apart, and disp is at most dim's length.
func (t *topology) step(rank, dim, stride, disp int) int {
	length := t.dims[dim]
	from := rank / stride % length
	to := from + disp
	if t.periodic[dim] {
		to = (to + length) % length
	}
	if to < 0 || to >= length {
		return ProcNull
	}
	return rank + (to-from)*stride
}

// Cart returns c as a grid, if it is one: if it came from [Comm.CartCreate] or
// [Cart.Sub], or is a Dup of one that did.
func (c *Comm) Cart() (*Cart, bool) {
	if c.isNil() || !c.core.Topology.Grid {
		return nil, false
	}
	return &Cart{c}, true
}

// comm returns the embedded communicator, even of a nil Cart.
func (c *Cart) comm() *Comm {
	if c == nil {
		return nil
	}
	return c.Comm
}

// grid returns c's shape, or why c cannot serve a call.
func (c *Cart) grid() (*topology, error) {
	if err := c.comm().whyUnusable(); err != nil {
		return nil, err
	}
	if !c.core.Topology.Grid {
		return nil, errs.New(errs.ErrTopology, "%s is not a grid; make one with CartCreate", c.Name())
	}
	return c.topology, nil
}

// Dims returns the size of each dimension, or nil if c is nil.
func (c *Cart) Dims() []int {
	if _, isGrid := c.comm().Cart(); !isGrid {
		return nil
	}
	return slices.Clone(c.topology.dims)
}

// Periodic reports for each dimension whether it wraps around, or nil if c is nil.
func (c *Cart) Periodic() []bool {
	if _, isGrid := c.comm().Cart(); !isGrid {
		return nil
	}
	return slices.Clone(c.topology.periodic)
}

// Coords returns the coordinates of a rank. One outside the grid is [ErrRank].
func (c *Cart) Coords(rank int) ([]int, error) {
	grid, err := c.grid()
	if err == nil && uint(rank) >= uint(c.Size()) {
		err = errs.New(errs.ErrRank, "rank %d is outside [0, %d)", rank, c.Size())
	}
	if err != nil {
		return nil, c.comm().wrap(calls.Coords, err)
	}
	return grid.coords(rank), nil
}

// RankAt returns the rank at coords. A coordinate wraps around in a periodic
// dimension, and in any other must lie on the grid.
func (c *Cart) RankAt(coords []int) (int, error) {
	grid, err := c.grid()
	switch {
	case err != nil:
	case len(coords) != len(grid.dims):
		err = errs.New(errs.ErrArg, "there are %d coordinates for %d dimensions; give one for each", len(coords), len(grid.dims))
	case grid.rankAt(coords) == ProcNull:
		err = errs.New(errs.ErrArg, "%v is outside a grid of %v, periodic %v", coords, grid.dims, grid.periodic)
	default:
		return grid.rankAt(coords), nil
	}
	return Undefined, c.comm().wrap(calls.RankAt, err)
}

// Shift returns the ranks that lie disp steps before and after this one along
// dim. Past the edge of a dimension that is not periodic lies [ProcNull].
func (c *Cart) Shift(dim, disp int) (source, dest int, err error) {
	grid, err := c.grid()
	if err == nil && uint(dim) >= uint(len(grid.dims)) {
		err = errs.New(errs.ErrArg, "dimension %d is outside [0, %d)", dim, len(grid.dims))
	}
	if err != nil {
		return Undefined, Undefined, c.comm().wrap(calls.Shift, err)
	}
	source, dest = grid.shift(c.Rank(), dim, disp)
	return source, dest, nil
}

// Sub cuts the grid into smaller ones that span the dimensions to keep, and returns
// this rank's: in a matrix, {false, true} gives its row. It is collective over c.
func (c *Cart) Sub(keep []bool, info ...Info) (*Cart, error) {
	return asCart(c.comm().construct(calls.CartSub, info, func(b *newLayout, agree agreeFunc) error {
		grid, refusal := c.grid()
		if refusal == nil && len(keep) != len(grid.dims) {
			refusal = errs.New(errs.ErrArg, "keep has %d entries for %d dimensions; give one for each", len(keep), len(grid.dims))
		}
		if _, err := agree(contribution{refusal: refusal, arguments: " keeping " + formatList(keep, strconv.FormatBool)}); err != nil {
			return err
		}
		sub, here := new(topology), grid.coords(c.Rank())
		for dim, kept := range keep {
			if kept {
				sub.dims, sub.periodic = append(sub.dims, grid.dims[dim]), append(sub.periodic, grid.periodic[dim])
			}
		}
		for rank, worldRank := range c.core.Local {
			if differOnlyIn(keep, here, grid.coords(rank)) {
				b.Local = append(b.Local, worldRank)
			}
		}
		b.layGrid(sub, slices.Index(b.Local, c.core.Local[c.Rank()]))
		return nil
	}))
}

func differOnlyIn(dims []bool, a, b []int) bool {
	for dim, free := range dims {
		if !free && a[dim] != b[dim] {
			return false
		}
	}
	return true
}
