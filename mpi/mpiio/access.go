package mpiio

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/mpi"
)

type direction bool

const (
	reading direction = false
	writing direction = true
)

// An access is one rank's part in a read or write.
type access struct {
	direction  direction
	collective bool
	buffer     mpi.Buffer
	at         int // in elems
	atPosition bool
	// refusal is why the access is not made. prepare adds its own reasons to the caller's.
	refusal error

	// The rest is set by prepare. The view's indices [first, end) hold the buffer, or are
	// none if the view shows nothing.
	view       *view
	first, end int
	// These are the file's, as the access starts.
	windowBytes int
	atomicLock  *mpi.Window[int]
}

// do runs an access on the calling goroutine.
func (f *File) do(call calls.ID, a *access) (mpi.Status, error) {
	status := mpi.Status{Source: mpi.AnySource, Tag: mpi.AnyTag}
	if err := f.enter(call); err != nil {
		return status, err
	}
	var ahead queue
	if f.prepare(a); a.collective {
		var finished chan<- struct{}
		ahead, finished = f.collectives.join()
		defer close(finished)
	}
	f.mu.Unlock()

	ahead.wait()
	result, err := f.run(call, a)
	if status.Count, status.Bytes = result.Count, result.Bytes; err == io.EOF { //nolint:errorlint // it is bare
		return status, err
	}
	return status, f.team.host.Wrap(call, err)
}

// start runs an access on a goroutine of its own. The queues keep thousands of those from
// each holding a thread and scratch memory.
func (f *File) start(call calls.ID, a *access) *mpi.Request {
	if err := f.enter(call); err != nil {
		return f.host().Refused(call, err)
	}
	if f.prepare(a); a.refusal != nil && !a.collective {
		f.mu.Unlock()
		return f.team.host.Refused(call, a.refusal)
	}
	q := &f.independents
	if a.collective {
		q = &f.collectives
	}
	ahead, finished := q.join()
	f.mu.Unlock()

	r, complete := f.team.host.NewRequest(call)
	go func() {
		defer close(finished)
		ahead.wait()
		complete(f.run(call, a))
	}()
	return r
}

// prepare checks an access, binds it to the view, and moves the position. f is locked.
func (f *File) prepare(a *access) {
	a.view, a.windowBytes, a.atomicLock = f.view, f.hints.WindowBytes, f.atomicLock
	if a.atPosition {
		a.at = f.position
	}
	if a.refusal = cmp.Or(a.refusal, a.locate(), f.allows(a.direction)); a.refusal != nil {
		a.end = a.first
	} else if a.atPosition {
		f.position += a.elems(a.end - a.first)
	}
}

func (a *access) elems(bytes int) int { return bytes / a.view.elem.Size() }

// locate sets first and end, or says why it cannot.
func (a *access) locate() error {
	v, b := a.view, a.buffer
	switch {
	case b.Err() != nil:
		return b.Err()
	case b.IsInPlace():
		return errs.New(errs.ErrBuffer, "InPlace is no buffer for a file")
	case a.at < 0:
		return errs.New(errs.ErrArg, "offset %d is negative", a.at)
	case !v.isElems(b.Type(), b.Len()):
		return errs.New(errs.ErrType, "%d elements of %v are not whole elems of the view, which shows %v", b.Count(), b.Type(), v.elem)
	case b.Len() == 0, v.layout == nil && a.direction == reading:
		return nil
	case v.layout == nil:
		return errs.New(errs.ErrCount, "the view shows nothing, and so has no room for %d elements", b.Count())
	case a.at > a.elems(v.capacity-b.Len()) || b.Len() > v.capacity:
		return errs.New(errs.ErrArg, "%d elems from offset %d on reach past byte 2^62", a.elems(b.Len()), a.at)
	}
	a.first = a.at * v.elem.Size()
	a.end = a.first + b.Len()
	return nil
}

// allows refuses what the file was not opened for.
func (f *File) allows(d direction) error {
	op, forbidden := "read", os.O_WRONLY
	if d == writing {
		op, forbidden = "write", os.O_RDONLY
	}
	if f.mode != forbidden {
		return nil
	}
	return errs.New(errs.ErrIO, "%w: the file was not opened to %s", &fs.PathError{Op: op, Path: f.team.path, Err: syscall.EACCES}, op)
}

// run carries out a prepared access whose turn it is.
func (f *File) run(call calls.ID, a *access) (request.Result, error) {
	result, err := request.Nothing, a.refusal
	if a.collective {
		f.team.begin(call)
		result.Bytes, err = f.transferTogether(a)
		err = f.team.end(err)
	} else if err == nil {
		if err = f.team.allowsAlone(); err == nil {
			result.Bytes, err = f.transferAlone(a)
		}
	}
	if err == nil && result.Bytes < a.buffer.Len() {
		err = io.EOF
	}
	result.Count = request.Count(result.Bytes, a.buffer.Type().Size())
	if a.atPosition && result.Bytes < a.end-a.first {
		f.rewindShort(a, result.Bytes)
	}
	return result, err
}

// rewindShort takes the position back to where a short access ended, unless it has moved on.
func (f *File) rewindShort(a *access, bytes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.view == a.view && f.position == a.at+a.elems(a.end-a.first) {
		f.position = a.at + a.elems(bytes)
	}
}

// packed returns memory for the indices [first, end): the buffer's own if that is
// contiguous, and otherwise *staged. For a write it has the data.
func (a *access) packed(first, end int, staged *[]byte) []byte {
	if memory, ok := a.buffer.Contiguous(); ok {
		return memory[first-a.first : end-a.first]
	}
	memory := resize(staged, end-first)
	if a.direction == writing {
		a.buffer.PackAt(memory, first-a.first)
	}
	return memory
}

// deliver puts into the buffer what has been read into the memory that packed gave.
func (a *access) deliver(memory []byte, first int) {
	if _, inPlace := a.buffer.Contiguous(); !inPlace && a.direction == reading {
		a.buffer.UnpackAt(memory, first-a.first)
	}
}

// resize gives *s a length of n, with any contents, and returns it.
func resize[T any](s *[]T, n int) []T {
	if cap(*s) < n {
		*s = make([]T, n)
	}
	*s = (*s)[:n]
	return *s
}
