//go:build linux && cgo

package cabi

// #include "objects.h"
import "C"

import (
	"cmp"

	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
)

// A fileAccess is a read or a write. It is independent and at the rank's own pointer, until its
// methods say otherwise.
type fileAccess library.FileAccess

func reads(b buffer) (a fileAccess) {
	a.Refusal = caught(func() { a.Buffer = b.data() })
	return a
}

func writes(b buffer) fileAccess {
	a := reads(b)
	a.Write = true
	return a
}

func (a fileAccess) at(offset int) fileAccess {
	a.From, a.Offset = library.AtOffset, offset
	return a
}

func (a fileAccess) all() fileAccess {
	a.Collective = true
	return a
}

func (a fileAccess) shared() fileAccess {
	a.From = library.AtShared
	return a
}

func (a fileAccess) ordered() fileAccess { return a.shared().all() }

// caught returns what check refuses, so that the other ranks of a collective call can be told.
func caught(check func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause
		default:
			panic(cause)
		}
	}()
	check()
	return nil
}

// checked refuses what the access mode forbids.
func (f *file) checked(a fileAccess) library.FileAccess {
	if a.From != library.AtShared {
		a.Refusal = cmp.Or(a.Refusal, f.allowsSeeking())
	}
	if a.Write {
		a.Refusal = cmp.Or(a.Refusal, f.allowsWriting())
	} else if f.has(C.MPI_MODE_WRONLY) {
		a.Refusal = cmp.Or(a.Refusal, fail(C.MPI_ERR_ACCESS, "the file was opened with MPI_MODE_WRONLY"))
	}
	return library.FileAccess(a)
}

func (f *file) transfer(a fileAccess, s *status) (err error) {
	outcome := emptyStatus
	outcome.Bytes, err = f.Transfer(f.checked(a))
	return s.set(outcome, fileError(err))
}

func (f *file) start(a fileAccess, h *requestHandle) error {
	operation, err := f.StartTransfer(f.checked(a))
	if *h = requestHandle(requestNull); err == nil {
		h.create(f.owner, operation).hooks = &hooks{finish: fileError, local: !a.Collective}
	}
	return fileError(err)
}

// A splitAccess is a split collective between its begin and its end.
type splitAccess struct {
	operation *mpi.Request
	write     bool
	from      library.FileOrigin
}

func (f *file) begin(a fileAccess) error {
	if f.split.Load() != nil {
		a.Refusal = fail(C.MPI_ERR_IO, "a split collective has begun on the file, and must end first")
	}
	operation, err := f.StartTransfer(f.checked(a))
	if err == nil {
		f.split.Store(&splitAccess{operation, a.Write, a.From})
	}
	return fileError(err)
}

// These name the split collective that an end call belongs to.
var aRead, aWrite = fileAccess{}, fileAccess{Write: true}

func (f *file) end(a fileAccess, s *status) error {
	begun := f.split.Load()
	if begun == nil || begun.write != a.Write || begun.from != a.From {
		return fail(C.MPI_ERR_IO, "no split collective of this kind has begun on the file")
	}
	f.split.Store(nil)
	outcome, err := begun.operation.Wait()
	return s.set(outcome, fileError(err))
}

// abandonSplit is for a file that has been closed, which has completed its operations.
func (f *file) abandonSplit() error {
	begun := f.split.Swap(nil)
	if begun == nil {
		return nil
	}
	host.Collect(begun.operation)
	return fail(C.MPI_ERR_IO, "the file was closed before the end of a split collective")
}
