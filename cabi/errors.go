//go:build linux && cgo

package cabi

// #include "objects.h"
// static void note_go_failure(_GoString_ cause, uintptr_t owner) { note_failure(_GoStringPtr(cause), owner); }
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/mica-mpi/mica/mpi"
)

// A class is one of C's classes of error, or a code that a callback has returned.
type class int

const (
	errArg      class = C.MPI_ERR_ARG
	errBuffer   class = C.MPI_ERR_BUFFER
	errCount    class = C.MPI_ERR_COUNT
	errDims     class = C.MPI_ERR_DIMS
	errInStatus class = C.MPI_ERR_IN_STATUS
	errNoMem    class = C.MPI_ERR_NO_MEM
	errOp       class = C.MPI_ERR_OP
	errOther    class = C.MPI_ERR_OTHER
	errPending  class = C.MPI_ERR_PENDING
	errRequest  class = C.MPI_ERR_REQUEST
	errTruncate class = C.MPI_ERR_TRUNCATE
	errType     class = C.MPI_ERR_TYPE
)

// A failure is an error that is found here, and not in package mpi.
type failure struct {
	class class
	cause string // empty if C has noted it
}

func (f failure) Error() string { return f.cause }

func fail(c class, format string, args ...any) error { return failure{c, fmt.Sprintf(format, args...)} }

// refuse ends the call at a bad argument. It panics, so that an argument can be converted in the
// middle of an expression; the entry point catches that. Call it before anything is started or locked.
func refuse(c class, format string, args ...any) { panic(failure{c, fmt.Sprintf(format, args...)}) }

func catch(code *int) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*code = codeOf(cause)
	default:
		panic(cause)
	}
}

// fromC returns the error of a code that a C function has returned.
func fromC(code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	return failure{class: class(code)}
}

// An errorOwner is the communicator, window or file whose handler takes the errors of a request.
type errorOwner struct {
	handle handle
	// handler is 0 until the object is freed, and then its error handler.
	handler atomic.Uintptr
}

// noOwner leaves an error to the handler that the entry point would choose.
var noOwner *errorOwner

// keepHandler is for an object that is about to be freed. Its handler lasts as long as a request refers to o.
func (o *errorOwner) keepHandler(record *C.struct_object) {
	handler := &C.handler_of(record).object
	o.handler.Store(uintptr(handler.handle))
	runtime.AddCleanup(o, func(handler *C.struct_object) { C.release(handler) }, handler)
}

// An ownedError goes to its owner's handler.
type ownedError struct {
	error
	owner *errorOwner
}

func (e ownedError) Unwrap() error { return e.error }

func owned(err error, owner *errorOwner) error {
	if err == nil {
		return nil
	}
	return ownedError{err, owner}
}

// classes has C's class for each of Go's errors. The first that matches counts.
var classes = []struct {
	err   error
	class class
}{
	{mpi.ErrArg, errArg}, {mpi.ErrBuffer, errBuffer}, {mpi.ErrComm, C.MPI_ERR_COMM}, {mpi.ErrCount, errCount},
	{mpi.ErrOp, errOp}, {mpi.ErrRange, C.MPI_ERR_RMA_RANGE}, {mpi.ErrRank, C.MPI_ERR_RANK}, {mpi.ErrRequest, errRequest},
	{mpi.ErrRoot, C.MPI_ERR_ROOT}, {mpi.ErrSync, C.MPI_ERR_RMA_SYNC}, {mpi.ErrTag, C.MPI_ERR_TAG},
	{mpi.ErrTopology, C.MPI_ERR_TOPOLOGY}, {mpi.ErrTruncate, errTruncate}, {mpi.ErrType, errType},
	{mpi.ErrMismatch, C.MPI_ERR_NOT_SAME}, {mpi.ErrProcFailed, C.MPIX_ERR_PROC_FAILED},
	{mpi.ErrProcFailedPending, C.MPIX_ERR_PROC_FAILED_PENDING}, {mpi.ErrRevoked, C.MPIX_ERR_REVOKED},
	{mpi.ErrIO, C.MPI_ERR_IO},
}

func classOf(err error) class {
	if err == nil {
		return C.MPI_SUCCESS
	}
	if f, ok := errors.AsType[failure](err); ok {
		return f.class
	}
	for _, c := range classes {
		if errors.Is(err, c.err) {
			return c.class
		}
	}
	return errOther
}

// codeOf returns what an entry point does.
func codeOf(err error) int {
	if err == nil {
		return C.MPI_SUCCESS
	}
	return noteFailure(err)
}

func noteFailure(err error) int {
	var blamed uintptr
	if e, _ := errors.AsType[ownedError](err); e.owner != noOwner {
		blamed = cmp.Or(e.owner.handler.Load(), uintptr(e.owner.handle))
	}
	if cause := err.Error(); cause != "" {
		C.note_go_failure(cause+"\x00", C.uintptr_t(blamed))
	}
	return int(classOf(err))
}
