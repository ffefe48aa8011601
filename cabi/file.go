//go:build linux && cgo

package cabi

// #include <fcntl.h>
// #include "objects.h"
// static void record_go_view(struct file *f, MPI_Offset disp, struct datatype *etype, struct datatype *filetype, _GoString_ datarep) { record_view(f, disp, etype, filetype, _GoStringPtr(datarep)); }
import "C"

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/library"
	"github.com/mica-mpi/mica/mpi"
	_ "github.com/mica-mpi/mica/mpi/mpiio" // which provides library.OpenFile
)

// A file is Go's side of an MPI_File.
type file struct {
	library.File[*mpi.Request]
	record *C.struct_file
	owner  *errorOwner
	// split is the split collective that has begun, or nil.
	split atomic.Pointer[splitAccess]
	// closed is set by a close that has failed. The handle stays, so that its handler gets the error.
	closed bool
}

var files table[file]

const fileNull handle = 0x118

func (f *file) has(mode C.int) bool { return f.record.mode&mode != 0 }

// openFlag returns the flag of os.OpenFile for an access mode.
func openFlag(mode int) (flag int, err error) {
	const (
		access   = C.MPI_MODE_RDONLY | C.MPI_MODE_WRONLY | C.MPI_MODE_RDWR
		creation = C.MPI_MODE_CREATE | C.MPI_MODE_EXCL
		others   = C.MPI_MODE_APPEND | C.MPI_MODE_DELETE_ON_CLOSE | C.MPI_MODE_SEQUENTIAL | C.MPI_MODE_UNIQUE_OPEN
	)
	flag, ok := map[int]int{C.MPI_MODE_RDONLY: os.O_RDONLY, C.MPI_MODE_WRONLY: os.O_WRONLY, C.MPI_MODE_RDWR: os.O_RDWR}[mode&access]
	switch {
	case mode&^(access|creation|others) != 0:
		return 0, fail(C.MPI_ERR_AMODE, "access mode %#x has bits that are no mode of a file", mode)
	case !ok:
		return 0, fail(C.MPI_ERR_AMODE, "access mode %#x needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR", mode)
	case flag == os.O_RDONLY && mode&creation != 0:
		return 0, fail(C.MPI_ERR_AMODE, "MPI_MODE_RDONLY excludes MPI_MODE_CREATE and MPI_MODE_EXCL")
	case flag == os.O_RDWR && mode&C.MPI_MODE_SEQUENTIAL != 0:
		return 0, fail(C.MPI_ERR_AMODE, "MPI_MODE_RDWR excludes MPI_MODE_SEQUENTIAL")
	}
	for modes, flags := range map[int]int{C.MPI_MODE_CREATE: os.O_CREATE, creation: os.O_EXCL, C.MPI_MODE_APPEND: os.O_APPEND} {
		if mode&modes == modes {
			flag |= flags
		}
	}
	return flag, nil
}

func (c *communicator) openFile(path string, mode int, info *infoRecord, result *handle) error {
	flag, refusal := openFlag(mode)
	opened, err := library.OpenFile[*mpi.Comm, *mpi.Request](c.Comm, library.FileOpening{
		Path: path, Flag: flag, Mode: mode, DeleteOnClose: mode&C.MPI_MODE_DELETE_ON_CLOSE != 0,
		Hints: hints(info), Refusal: cmp.Or(refusal, needName(path)),
	})
	if *result = fileNull; err != nil {
		return fileError(err)
	}
	f := &file{File: opened, record: C.new_file(c.record, C.int(mode))}
	showHints(&f.record.object, map[string]string{"filename": path, "mpi_memory_alloc_kinds": "mpi,system"})
	showHints(&f.record.object, f.Hints())
	f.owner = &errorOwner{handle: handle(f.record.object.handle)}
	files.put(f.owner.handle, f)
	*result = f.owner.handle
	return nil
}

func needName(path string) error {
	if path == "" {
		return fail(C.MPI_ERR_BAD_FILE, "the name of the file is empty")
	}
	return nil
}

func (f *file) close() error {
	if !f.closed {
		f.closed = true
		if err := cmp.Or(f.Close(), f.abandonSplit()); err != nil {
			return fileError(err)
		}
	}
	files.remove(f.owner.handle)
	C.release(&f.record.object)
	return nil
}

func deleteFile(path string) error {
	if err := needName(path); err != nil {
		return err
	}
	if err := syscall.Unlink(path); err != nil { // os.Remove would take an empty directory too
		return fileError(errors.Join(mpi.ErrIO, &fs.PathError{Op: "delete", Path: path, Err: err}))
	}
	return nil
}

// fileClasses has C's class for those failures of the file system that have one of their own.
var fileClasses = map[syscall.Errno]class{
	syscall.ENOENT: C.MPI_ERR_NO_SUCH_FILE, syscall.EEXIST: C.MPI_ERR_FILE_EXISTS,
	syscall.EACCES: C.MPI_ERR_ACCESS, syscall.EPERM: C.MPI_ERR_ACCESS, syscall.EROFS: C.MPI_ERR_READ_ONLY,
	syscall.ENOSPC: C.MPI_ERR_NO_SPACE, syscall.EDQUOT: C.MPI_ERR_QUOTA,
	syscall.EBUSY: C.MPI_ERR_FILE_IN_USE, syscall.ETXTBSY: C.MPI_ERR_FILE_IN_USE,
	syscall.ENAMETOOLONG: C.MPI_ERR_BAD_FILE, syscall.ENOTDIR: C.MPI_ERR_BAD_FILE,
	syscall.EISDIR: C.MPI_ERR_BAD_FILE, syscall.ELOOP: C.MPI_ERR_BAD_FILE, syscall.ESPIPE: C.MPI_ERR_BAD_FILE,
}

// fileError gives a failure of the file system its class. A short read is no error in C.
func fileError(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // it is bare
		return nil
	}
	if errno, _ := errors.AsType[syscall.Errno](err); errors.Is(err, mpi.ErrIO) && fileClasses[errno] != C.MPI_SUCCESS {
		return failure{fileClasses[errno], err.Error()}
	}
	return err
}

// allowsWriting refuses a file that was opened for reading alone.
func (f *file) allowsWriting() error {
	if f.has(C.MPI_MODE_RDONLY) {
		return fail(C.MPI_ERR_READ_ONLY, "the file was opened with MPI_MODE_RDONLY")
	}
	return nil
}

// allowsSeeking refuses a sequential file.
func (f *file) allowsSeeking() error {
	if f.has(C.MPI_MODE_SEQUENTIAL) {
		return fail(C.MPI_ERR_UNSUPPORTED_OPERATION, "the file was opened with MPI_MODE_SEQUENTIAL, which allows only reads and writes at the shared pointer")
	}
	return nil
}

func (f *file) setSize(size int) error {
	return fileError(f.ChangeSize(calls.FileSetSize, int64(size), (*os.File).Truncate, cmp.Or(f.allowsWriting(), f.allowsSeeking())))
}

func (f *file) preallocate(size int) error {
	return fileError(f.ChangeSize(calls.FilePreallocate, int64(size), allocateSpace, cmp.Or(f.allowsWriting(), f.allowsSeeking())))
}

// allocateSpace uses C's function, which writes zeros where the file system has no such call.
func allocateSpace(target *os.File, size int64) error {
	for size > 0 {
		switch errno := syscall.Errno(C.posix_fallocate(C.int(target.Fd()), 0, C.off_t(size))); errno {
		case 0:
			return nil
		case syscall.EINTR:
		default:
			return &fs.PathError{Op: "preallocate", Path: target.Name(), Err: errno}
		}
	}
	return nil
}

// setOffset returns a function that takes the results of a query.
func setOffset[T int | int64](result *int) func(T, error) error {
	return func(offset T, err error) error {
		if err == nil {
			*result = int(offset)
		}
		return fileError(err)
	}
}

func (f *file) setInfo(info *infoRecord) error {
	err := f.ChangeHints(hints(info))
	showHints(&f.record.object, f.Hints())
	return err
}

func (f *file) setAtomicity(atomic bool) error {
	err := f.SetAtomic(atomic)
	if err == nil {
		f.record.atomic = C.bool(atomic)
	}
	return err
}

func (f *file) setView(disp int, etype, filetype *dataType, datarep string, info *infoRecord) error {
	v := library.FileView{Disp: disp, AtShared: disp == C.MPI_DISPLACEMENT_CURRENT, Elem: etype.bytes.Type, Layout: filetype.bytes.Type}
	refusal := caught(func() { etype.committed(); filetype.committed() })
	switch {
	case datarep != "native" && datarep != "internal":
		refusal = fail(C.MPI_ERR_UNSUPPORTED_DATAREP, `the data representation %q is neither "native" nor "internal"`, datarep)
	case v.AtShared != f.has(C.MPI_MODE_SEQUENTIAL):
		refusal = fail(errArg, "the displacement must be MPI_DISPLACEMENT_CURRENT if the file was opened with MPI_MODE_SEQUENTIAL, and only then")
	}
	disp, err := f.ChangeView(v, refusal)
	if errors.Is(err, mpi.ErrType) { // the types are valid, but make no view: this is MPICH's class for that
		return failure{C.MPI_ERR_IO, err.Error()}
	} else if err != nil {
		return err
	}
	C.record_go_view(f.record, C.MPI_Offset(disp), etype.record, filetype.record, datarep+"\x00")
	return f.setInfo(info)
}

func (f *file) goWhence(whence int) (int, error) {
	found, ok := map[int]int{C.MPI_SEEK_SET: io.SeekStart, C.MPI_SEEK_CUR: io.SeekCurrent, C.MPI_SEEK_END: io.SeekEnd}[whence]
	if !ok {
		return 0, fail(errArg, "whence %d is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence)
	}
	return found, f.allowsSeeking()
}

func (f *file) seek(offset, whence int) error {
	whence, err := f.goWhence(whence)
	if err == nil {
		_, err = f.Seek(int64(offset), whence)
	}
	return fileError(err)
}

func (f *file) seekShared(offset, whence int) error {
	whence, refusal := f.goWhence(whence)
	return fileError(f.SeekShared(offset, whence, refusal))
}
