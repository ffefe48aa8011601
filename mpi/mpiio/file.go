package mpiio

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
)

// File is one rank's handle of a file that several ranks have opened together. Any
// goroutine may use it.
//
// A rank reads its own completed writes at once. It is sure to read another rank's after a
// [File.Sync]. Where ranks write the same byte with no Sync between, one of them wins.
type File struct {
	team    *team
	file    *os.File
	regular bool      // and so has a size
	mode    int       // O_RDONLY, O_WRONLY or O_RDWR
	scratch sync.Pool // of *scratch

	mu       sync.Mutex
	view     *view
	position int // in elems
	closed   bool
	// Only a collective call changes these, so another may read them without mu.
	hints       hints
	aggregators []int
	atomicLock  *mpi.Window[int] // nil unless the file is in atomic mode
	// Collective calls run in order, and so do the nonblocking independent ones.
	collectives, independents queue
}

func newFile(t *team, file *os.File, flag int, h hints) *File {
	return &File{
		team: t, file: file, mode: flag & syscall.O_ACCMODE, hints: h, aggregators: t.chooseAggregators(h.Aggregators),
		scratch: sync.Pool{New: func() any { return new(scratch) }},
		view:    byteView,
	}
}

// queue orders operations. The zero queue is empty.
type queue struct {
	last chan struct{} // closed when all have finished
}

// join returns the operations that are ahead, and a channel to close when the new one has finished.
func (q *queue) join() (ahead queue, finished chan<- struct{}) {
	ahead, q.last = *q, make(chan struct{})
	return ahead, q.last
}

func (q queue) wait() {
	if q.last != nil {
		<-q.last
	}
}

// enter counts a call and locks f, or returns the call's error.
func (f *File) enter(call calls.ID) error {
	if f.host().Count(call); f == nil || f.team == nil {
		return f.host().Wrap(call, errs.New(errs.ErrArg, "the file is nil"))
	}
	if f.mu.Lock(); f.closed {
		f.mu.Unlock()
		return f.team.host.Wrap(call, errs.New(errs.ErrIO, "%s: %w", f.team.path, fs.ErrClosed))
	}
	return nil
}

// host works on a nil File too.
func (f *File) host() library.Host[*mpi.Comm, *mpi.Request] {
	if f == nil || f.team == nil {
		return hostOf(nil)
	}
	return f.team.host
}

// locally runs a call that changes or reads only this rank's state.
func (f *File) locally(call calls.ID, body func() error) error {
	if err := f.enter(call); err != nil {
		return err
	}
	defer f.mu.Unlock()
	return f.team.host.Wrap(call, body())
}

// collectively runs a call after all the operations that this rank has started.
func (f *File) collectively(call calls.ID, body func() error) error {
	if err := f.enter(call); err != nil {
		return err
	}
	ahead, finished := f.collectives.join()
	defer close(finished)
	independents := f.independents
	f.closed = call == calls.FileClose
	f.mu.Unlock()

	ahead.wait()
	independents.wait()
	f.team.begin(call)
	err := f.team.end(body())
	if call == calls.FileClose {
		f.team.free()
	}
	return f.team.host.Wrap(call, err)
}

// Close waits for this rank's nonblocking operations, and closes the file. It is
// collective. Once it returns on any rank, all ranks' writes are visible; only
// [File.Sync] puts them on the disk. Even with an error, the file is closed.
func (f *File) Close() error {
	return f.collectively(calls.FileClose, func() error { return f.team.check(ioError(f.file.Close())) })
}

// Sync is collective. Once it returns on any rank, all ranks' earlier writes are visible,
// and on the disk. That includes the nonblocking ones, for which it waits. On NFS, another
// node is sure to see them only after [File.Close] and a new [Open].
func (f *File) Sync() error {
	return f.collectively(calls.FileSync, func() error { return f.team.check(f.syncHere()) })
}

func (f *File) syncHere() error {
	if f.mode == os.O_RDONLY {
		return nil
	}
	return flush(f.file)
}

// flush has nothing to do where the file system says that it cannot sync, as for a device.
func flush(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return ioError(err)
	}
	return nil
}

// Truncate sets the size of the file in bytes, whatever the views, after all ranks' earlier
// writes. It is collective, and all ranks must pass the same size. Positions do not change.
func (f *File) Truncate(size int64) error {
	return f.changeSize(calls.FileSetSize, size, (*os.File).Truncate, nil)
}

func (f *File) changeSize(call calls.ID, size int64, change func(*os.File, int64) error, refusal error) error {
	return f.collectively(call, func() error {
		if size < 0 {
			refusal = errs.New(errs.ErrArg, "size %d is negative", size)
		}
		if err := f.team.same(cmp.Or(refusal, f.allows(writing)), int(size), "sizes"); err != nil {
			return err
		}
		return f.team.onRoot(func() error { return ioError(change(f.file, size)) })
	})
}

// Size returns the size of the file in bytes, whatever the view.
func (f *File) Size() (size int64, err error) {
	err = f.locally(calls.FileGetSize, func() error {
		bytes, err := f.size()
		size = int64(bytes)
		return err
	})
	return size, err
}

func (f *File) size() (int, error) {
	stat, err := f.file.Stat()
	if err != nil {
		return 0, ioError(err)
	}
	return int(stat.Size()), nil
}

// SetView makes this rank see the data of layout, repeated at its extent from byte disp
// on, as an array of elem. Offsets and positions then count those elems, and the position
// is 0. At first a rank sees every byte. Operations already started keep their view.
//
// layout must be made of elems, at displacements that ascend; they may overlap only in a
// file opened for reading alone. Otherwise the error is [mpi.ErrType], and the view stays.
// A layout without data shows nothing. SetView does not wait for the other ranks.
func (f *File) SetView(disp int64, elem, layout *datatype.Type) error {
	return f.locally(calls.FileSetView, func() error {
		v, err := newView(int(disp), elem, layout, f.mode == os.O_RDONLY)
		if err == nil {
			f.view, f.position = v, 0
		}
		return err
	})
}

// Position returns where this rank's next Read or Write starts, in elems of its view.
func (f *File) Position() int64 {
	if f == nil {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return int64(f.position)
}

// Seek sets this rank's position and returns it, as [io.Seeker] says, but in elems of the
// view. The end is the first elem that starts beyond the file.
func (f *File) Seek(offset int64, whence int) (position int64, err error) {
	err = f.locally(calls.FileSeek, func() error {
		from, err := f.origin(whence)
		to := from + int(offset)
		if to < 0 { // or it has overflowed
			err = cmp.Or(err, errs.New(errs.ErrArg, "%d elems from %d on is no position", offset, from))
		}
		if err == nil {
			f.position, position = to, int64(to)
		}
		return err
	})
	return position, err
}

func (f *File) origin(whence int) (int, error) {
	switch whence {
	case io.SeekStart:
		return 0, nil
	case io.SeekCurrent:
		return f.position, nil
	case io.SeekEnd:
		size, err := f.size()
		shown := f.view.before(size, 0, f.view.capacity)
		return (shown + f.view.elem.Size() - 1) / f.view.elem.Size(), err
	}
	return 0, errs.New(errs.ErrArg, "whence %d is not io.SeekStart, io.SeekCurrent or io.SeekEnd", whence)
}
