package main

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

func fileBenchmarks() (all []*benchmark) {
	for i, name := range []string{"file_write", "file_read", "file_write_rows", "file_read_rows"} {
		all = append(all, &benchmark{
			name: name, unit: microseconds, minRanks: 1, sizes: "128m", blocks: oneBlock, gauge: (*meter).time,
			open: func(comm *mpi.Comm, count int) (workload, error) { return openCube(comm, count, i%2 == 1, i >= 2) },
		})
	}
	return all
}

// A cube is an array in a file, of which each rank writes or reads a tile.
type cube struct {
	buffers
	comm  *mpi.Comm
	path  string
	tile  *datatype.Type
	reads bool
	err   error // of fill
}

// openCube takes the largest cube of at most count elements.
func openCube(comm *mpi.Comm, count int, reads, cutsRows bool) (workload, error) {
	edge := int(math.Cbrt(float64(count) + 0.5))
	grid, err := mpi.DimsCreate(comm.Size(), []int{0, 0, 0})
	if err != nil {
		return nil, err
	}
	if cutsRows {
		slices.Reverse(grid)
	}
	size, start := make([]int, 3), make([]int, 3)
	for dim, rest := 2, comm.Rank(); dim >= 0; dim, rest = dim-1, rest/grid[dim] {
		start[dim] = edge * (rest % grid[dim]) / grid[dim]
		size[dim] = edge*(rest%grid[dim]+1)/grid[dim] - start[dim]
	}
	var dir string
	if comm.Rank() == 0 {
		if dir, err = os.MkdirTemp("", "mpibench"); err != nil {
			return nil, err
		}
	}
	dir, err = mpi.BcastObject(comm, dir, 0)
	elements := size[0] * size[1] * size[2]
	return &cube{
		buffers: newBuffers(comm, elements, elements), comm: comm, path: filepath.Join(dir, "cube"), reads: reads,
		tile: datatype.Subarray([]int{edge, edge, edge}, size, start, float64Type),
	}, err
}

func (c *cube) fill() {
	if c.buffers.fill(); c.reads {
		c.err = c.write()
	}
}

func (c *cube) run(n int) error {
	call, err := c.write, c.err
	if c.reads {
		call = c.read
	}
	for ; n > 0 && err == nil; n-- {
		err = call()
	}
	return err
}

func (c *cube) write() error {
	if c.rank == 0 {
		if err := os.Remove(c.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return c.access(os.O_WRONLY|os.O_CREATE, (*mpiio.File).WriteAll, c.send)
}

func (c *cube) read() error { return c.access(os.O_RDONLY, (*mpiio.File).ReadAll, c.recv) }

func (c *cube) access(flag int, transfer func(*mpiio.File, mpi.Buffer) (mpi.Status, error), data []float64) error {
	f, err := mpiio.OpenFile(c.comm, c.path, flag, 0o600)
	if err != nil {
		return err
	}
	if err := f.SetView(0, float64Type, c.tile); err != nil {
		return err
	}
	_, err = transfer(f, mpi.Slice(data))
	return cmp.Or(err, f.Close())
}

func (c *cube) check() error {
	if !c.reads {
		if err := c.read(); err != nil {
			return err
		}
	}
	return c.expect(func(i int) float64 { return c.input(c.rank, i) })
}

func (c *cube) close() error {
	if c.rank != 0 {
		return nil
	}
	return os.RemoveAll(filepath.Dir(c.path))
}
