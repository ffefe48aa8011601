package soak

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio"
)

const (
	tableName, checkpointName = "table.bin", "checkpoint.npy"
	rows, columns             = 40, 503
	elementBytes              = 8
)

// file has the ranks write every Size-th element each, and then read a stretch each.
func (r *crossedRank) file(t *trial, random *rand.Rand) (err error) {
	f, err := mpiio.Create(t.c, filepath.Join(r.Dir, tableName))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(revokeOn(err, t.c), f.Close()) }()
	element, size := datatype.For[int64](), t.c.Size()
	if err := f.SetView(int64(t.c.Rank()*elementBytes), element, datatype.Resized(element, 0, size*elementBytes)); err != nil {
		return err
	}
	if random.IntN(2) == 0 {
		_, err = f.WriteAll(mpi.Slice(t.own()))
	} else {
		err = wait(f.IwriteAll(mpi.Slice(t.own())))
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(f.Sync(), f.SetView(0, element, element)); err != nil {
		return err
	}
	got, want, start := t.room(1), make([]int64, t.count), t.c.Rank()*t.count
	for i := range want {
		want[i] = int64((start+i)/size+1) << t.members[(start+i)%size]
	}
	_, err = f.ReadAtAll(mpi.Slice(got), int64(start))
	return verify(err, got, want)
}

// A cell of the checkpoint holds its index, plus generationStep for each round that has saved it.
const generationStep = 1_000_000

// checkpoint loads a band of columns on each rank, advances it by a generation, and saves it.
func (r *crossedRank) checkpoint(t *trial, _ *rand.Rand) error {
	path, first, end := filepath.Join(r.Dir, checkpointName), t.c.Rank()*columns/t.c.Size(), (t.c.Rank()+1)*columns/t.c.Size()
	tile := mpiio.Tile{Shape: []int{rows, columns}, Size: []int{rows, end - first}, Start: []int{0, first}}
	band := func(generation int) (cells []int64) {
		for i := range rows * (end - first) {
			cells = append(cells, int64(generation*generationStep+i/(end-first)*columns+first+i%(end-first)))
		}
		return cells
	}
	cells := t.keep(band(0))
	if r.Saves > 0 {
		if err := mpiio.LoadArray[int64](t.c, path, tile, mpi.Slice(cells)); err != nil {
			return err
		}
	}
	switch {
	case slices.Equal(cells, band(r.Saves)):
		for i := range cells {
			cells[i] += generationStep
		}
	case r.saving == r.Saves || !slices.Equal(cells, band(r.saving)): // as a failed attempt may have saved it
		return fmt.Errorf("LoadArray succeeded, but not with generation %d", r.Saves)
	}
	r.saving = r.Saves + 1
	return mpiio.SaveArray[int64](t.c, path, tile, mpi.Slice(cells))
}

// ReadCheckpoint returns the generation of the checkpoint, or 0 if there is none yet. It
// fails unless all cells are of one generation, as they must be at any moment.
func (p Crossed) ReadCheckpoint() (generation int, err error) {
	data, err := os.ReadFile(filepath.Join(p.Dir, checkpointName))
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	const headerLengthEnd = 10 // of a .npy file; the header's text follows, up to a newline
	_, data, _ = bytes.Cut(data[min(headerLengthEnd, len(data)):], []byte("\n"))
	if len(data) != rows*columns*elementBytes {
		return 0, fmt.Errorf("the checkpoint has %d bytes of data, want %d", len(data), rows*columns*elementBytes)
	}
	generation = int(binary.NativeEndian.Uint64(data) / generationStep)
	for i := range rows * columns {
		if got, want := binary.NativeEndian.Uint64(data[i*elementBytes:]), uint64(generation*generationStep+i); got != want {
			return 0, fmt.Errorf("cell %d of the checkpoint is %d, want %d", i, got, want)
		}
	}
	return generation, nil
}

// CheckFiles confirms that a finished job has left the checkpoint of its last save, its table and nothing else.
func (p Crossed) CheckFiles(saves int) error {
	if got, err := p.ReadCheckpoint(); err != nil || got != saves {
		return errors.Join(err, fmt.Errorf("the last checkpoint is of generation %d, want %d", got, saves))
	}
	entries, err := os.ReadDir(p.Dir)
	for _, entry := range entries {
		if name := entry.Name(); name != tableName && name != checkpointName {
			err = errors.Join(err, fmt.Errorf("%s is left", name))
		}
	}
	return err
}
