package mpi

import (
	"errors"
	"fmt"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// The classes of error. Every failed call matches one of them with [errors.Is].
var (
	// ErrArg is a bad argument or parameter that no other class covers.
	ErrArg = errs.ErrArg
	// ErrBuffer is a view or block outside its slice, an illegal overlap, or a
	// buffered send over its memory limit.
	ErrBuffer = errs.ErrBuffer
	// ErrComm is a communicator that is nil, freed, busy or unfit for the call.
	ErrComm = errs.ErrComm
	// ErrCount is a negative count, or a buffer that does not split evenly.
	ErrCount = errs.ErrCount
	// ErrIO is a failure of the file system, in package mpiio. It also matches its
	// cause, such as [io/fs.ErrNotExist].
	ErrIO = errs.ErrIO
	// ErrOp is an operator that is nil, does not apply to the type, or panicked.
	ErrOp = errs.ErrOp
	// ErrRange is an access that reaches outside the target's part of a window.
	ErrRange = errs.ErrRange
	// ErrRank is a source or destination outside the communicator.
	ErrRank = errs.ErrRank
	// ErrRequest is a request in the wrong state for the call.
	ErrRequest = errs.ErrRequest
	// ErrRoot is a root outside the communicator.
	ErrRoot = errs.ErrRoot
	// ErrSync is a window's synchronization out of turn, such as unlocking what is not held.
	ErrSync = errs.ErrSync
	// ErrTag is a tag outside [0, 2^31).
	ErrTag = errs.ErrTag
	// ErrTopology is a missing or ill-formed topology.
	ErrTopology = errs.ErrTopology
	// ErrTruncate is a message longer than its receive buffer.
	ErrTruncate = errs.ErrTruncate
	// ErrType is an invalid datatype, or a message of another type than its receive.
	ErrType = errs.ErrType
	// ErrMismatch is a collective call, or a setting, on which ranks disagree.
	ErrMismatch = errs.ErrMismatch
	// ErrProcFailed is a peer that died, or left, before doing its part.
	ErrProcFailed = errs.ErrProcFailed
	// ErrFinalized is a call after Finalize.
	ErrFinalized = errs.ErrFinalized
	// ErrRevoked is a call on a communicator that some rank has revoked.
	ErrRevoked = errs.ErrRevoked
	// ErrProcFailedPending is a wait for a nonblocking receive from AnySource, while a
	// death is not acknowledged. It is no failure: the request stays active, and still
	// owns its buffer. See [Comm.AckFailed].
	ErrProcFailedPending = errs.ErrProcFailedPending
)

// callError puts the call and the rank before a cause. It is comparable, so a
// request gives an equal error each time it is asked.
type callError struct {
	call  calls.ID
	rank  int // negative if unknown
	cause error
}

func (e callError) Error() string {
	if e.rank < 0 {
		return fmt.Sprintf("mpi: %v: %v", e.call, e.cause)
	}
	return fmt.Sprintf("mpi: %v on rank %d: %v", e.call, e.rank, e.cause)
}

func (e callError) Unwrap() error { return e.cause }

// wrap returns cause as the error of a call on c, or nil. c may be nil.
func (c *Comm) wrap(call calls.ID, cause error) error {
	if cause == nil {
		return nil
	}
	return callError{call, c.Rank(), cause}
}

// wrapAs is wrap for a function that makes other calls. It takes their place.
func (c *Comm) wrapAs(call calls.ID, cause error) error { return c.wrap(call, withoutCall(cause)) }

func withoutCall(err error) error {
	if inner, ok := errors.AsType[callError](err); ok {
		return inner.cause
	}
	return err
}
