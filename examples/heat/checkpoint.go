package main

import (
	"fmt"
	"image"

	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

// A checkpoint is the whole picture's temperatures, as rows of float32. It says nothing of
// the tiles, so any number of ranks can restart from it.

func (t *tile) checkpoint(path string) error {
	return mpiio.SaveArray[float32](t.grid.Comm, path, t.place(), t.view(t.now.cells, 1, 1, t.height, t.width))
}

func (t *tile) restore(path string) error {
	return mpiio.LoadArray[float32](t.grid.Comm, path, t.place(), t.view(t.now.cells, 1, 1, t.height, t.width))
}

func (t *tile) place() mpiio.Tile {
	corner := t.bounds(t.grid.Rank()).Min
	return mpiio.Tile{Shape: []int{t.picture.Y, t.picture.X}, Size: []int{t.height, t.width}, Start: []int{corner.Y, corner.X}}
}

func checkpointSize(world *mpi.Comm, path string) (image.Point, error) {
	shape, err := mpiio.ArrayShape(world, path)
	if err != nil {
		return image.Point{}, err
	}
	if len(shape) != 2 || min(shape[0], shape[1]) == 0 || shape[0] > maxPixels/shape[1] {
		return image.Point{}, fmt.Errorf("cannot restart from %q: shape %v is not rows and columns of 1 to %d pixels", path, shape, maxPixels)
	}
	return image.Pt(shape[1], shape[0]), nil
}
