package mpiio

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/mpi/mpiio/internal/npy"
)

// SaveArray writes an array of T, of which each rank has a tile, as a NumPy .npy file. It is
// collective. T is a boolean, integer, float or complex number, but not BFloat16, which
// NumPy lacks. part has the tile's elements in row-major order, and may be a [mpi.View]
// that skips a halo.
//
// The tiles must cover the array. Two may be the same, and the lower rank's is then saved,
// but they may not otherwise overlap.
//
// The file is replaced whole or not at all, whenever the job is killed: the data goes to a
// draft beside it, which is put on the disk and then renamed. A link is followed, and an
// old file's permissions are kept. The next save removes a draft that a killed one has left.
func SaveArray[T any](c *mpi.Comm, path string, t Tile, part mpi.Buffer) error {
	return withTeam(c, calls.SaveArray, path, func(ranks *team) error { return ranks.save(datatype.For[T](), t, part) })
}

// LoadArray reads each rank's tile of a NumPy .npy file into part. It is collective, and its
// arguments are those of [SaveArray], except that the tiles may overlap or leave gaps.
//
// The file may have either byte order, and C or Fortran order. Elements other than T are
// [mpi.ErrType], and another shape is [mpi.ErrArg]. A file that is cut short matches
// [mpi.ErrIO] and [io.ErrUnexpectedEOF]. Each of those leaves part alone.
func LoadArray[T any](c *mpi.Comm, path string, t Tile, part mpi.Buffer) error {
	return withArray(c, calls.LoadArray, path, func(f *File, a storedArray) error { return f.load(a, datatype.For[T](), t, part) })
}

// ArrayShape returns the shape of the array in a NumPy .npy file. It is collective.
func ArrayShape(c *mpi.Comm, path string) (shape []int, err error) {
	err = withArray(c, calls.ArrayShape, path, func(_ *File, a storedArray) error {
		shape = append([]int{}, a.Shape...)
		return nil
	})
	return shape, err
}

// withTeam runs a call that has a team to itself.
func withTeam(c *mpi.Comm, call calls.ID, path string, body func(*team) error) error {
	t, err := newTeam(c, call, path)
	if err != nil {
		return err
	}
	defer t.free()
	return t.host.Wrap(call, t.end(body(t)))
}

// storedArray is what a file's header says, and where its data lies.
type storedArray struct {
	npy.Header
	DataOffset, DataBytes int
}

// withArray runs a call that reads a .npy file.
func withArray(c *mpi.Comm, call calls.ID, path string, body func(*File, storedArray) error) error {
	return withTeam(c, call, path, func(t *team) error {
		f, err := t.open(path, os.O_RDONLY, 0, nil)
		if err != nil {
			return err
		}
		defer f.file.Close()
		a, err := fromRoot(t, f.readHeader)
		if err != nil {
			return err
		}
		return body(f, a)
	})
}

func (f *File) readHeader() (a storedArray, err error) {
	if a.Header, a.DataOffset, err = npy.Read(f.file); err != nil {
		return a, errs.New(errs.ErrIO, "cannot read %s: %w", f.team.path, err)
	}
	size, err := f.size()
	a.DataBytes = size - a.DataOffset
	return a, err
}

func (f *File) load(a storedArray, elem *datatype.Type, t Tile, part mpi.Buffer) error {
	layout, swap, err := a.check(f.team.path, elem, t, part)
	if err := f.team.check(err); err != nil {
		return err
	}
	if part.Len() == 0 || swap == nil && !a.FortranOrder {
		return f.transferTile(reading, a.DataOffset, elem, layout, part)
	}
	packed := make([]byte, part.Len())
	into := mpi.Slice(packed)
	if a.FortranOrder {
		layout, _ = t.transposed().layout(elem, part) // as valid as t
		into = mpi.View(packed, 1, t.columnMajor(elem))
	}
	if err := f.transferTile(reading, a.DataOffset, elem, layout, into); err != nil {
		return err
	}
	if swap != nil {
		swap(packed)
	}
	part.UnpackAt(packed, 0)
	return nil
}

// check compares a with what the caller expects. It returns the tile's layout, and what
// changes the byte order if that is needed.
func (a storedArray) check(path string, elem *datatype.Type, t Tile, part mpi.Buffer) (layout *datatype.Type, swap func([]byte), err error) {
	e, err := elementOf(elem)
	if err != nil {
		return nil, nil, err
	}
	swapped, mismatch := e.match(path, a.Descr)
	if swapped {
		swap = e.swap
	}
	layout, err = t.layout(elem, part)
	switch needed := volume(t.Shape...) * e.bytes; {
	case err != nil || mismatch != nil:
		err = cmp.Or(err, mismatch)
	case !slices.Equal(a.Shape, t.Shape):
		err = errs.New(errs.ErrArg, "%s has shape %v, but the tile's Shape is %v", path, a.Shape, t.Shape)
	case a.DataBytes < needed:
		err = errs.New(errs.ErrIO, "%s is cut short: it has %d of the %d bytes of shape %v: %w", path, a.DataBytes, needed, a.Shape, io.ErrUnexpectedEOF)
	}
	return layout, swap, err
}

// transferTile is a collective access through a view of its own. A short read is an error.
func (f *File) transferTile(d direction, disp int, elem, layout *datatype.Type, part mpi.Buffer) error {
	a := &access{direction: d, buffer: part, windowBytes: f.hints.WindowBytes}
	if a.view, a.refusal = newView(disp, elem, layout, false); a.refusal == nil {
		a.refusal = a.locate()
	} else {
		a.view = byteView
	}
	bytes, err := f.transferTogether(a)
	if err != nil || d == writing {
		return err
	}
	if bytes < part.Len() {
		err = errs.New(errs.ErrIO, "%s is cut short: %w", f.team.path, io.ErrUnexpectedEOF)
	}
	return f.team.check(err)
}

func (t *team) save(elem *datatype.Type, tile Tile, part mpi.Buffer) error {
	e, err := elementOf(elem)
	if err := t.check(err); err != nil {
		return err
	}
	layout, err := tile.layout(elem, part)
	header := npy.Header{Descr: e.descr(), Shape: tile.Shape}
	if err := t.check(err); err != nil {
		return err
	}
	if err := t.checkSameArray(header); err != nil {
		return err
	}
	isCopy, err := t.checkCover(tile, part.Len() == 0)
	if err != nil {
		return err
	}
	if isCopy {
		part = mpi.Buffer{}
	}
	start := header.Encode()
	return t.replace(start, func(f *File) error { return f.transferTile(writing, len(start), elem, layout, part) })
}

// checkSameArray confirms that all ranks mean the same array and file.
func (t *team) checkSameArray(h npy.Header) error {
	type array struct {
		npy.Header
		Path string
	}
	first, err := mpi.BcastObject(t.comm, array{h, t.path}, 0)
	switch {
	case err != nil:
		return err
	case t.path != first.Path:
		err = errs.New(errs.ErrMismatch, "the path is %q, but %q on rank 0", t.path, first.Path)
	case h.Descr != first.Descr || !slices.Equal(h.Shape, first.Shape):
		err = errs.New(errs.ErrMismatch, "the array is %s of shape %v, but %s of shape %v on rank 0", h.Descr, h.Shape, first.Descr, first.Shape)
	}
	return t.check(err)
}
