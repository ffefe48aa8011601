// Package errs holds the classes of error that Mica returns. Every failed call
// matches exactly one of them with [errors.Is]. Applications use the same
// values under package mpi; components build theirs with [New].
package errs

import (
	"errors"
	"fmt"
)

// The error classes. Package mpi says when each applies.
var (
	ErrArg        = errors.New("invalid argument")
	ErrBuffer     = errors.New("invalid buffer")
	ErrComm       = errors.New("invalid communicator")
	ErrCount      = errors.New("invalid count")
	ErrOp         = errors.New("invalid operator")
	ErrRange      = errors.New("access outside a window")
	ErrRank       = errors.New("invalid rank")
	ErrRequest    = errors.New("invalid request")
	ErrRoot       = errors.New("invalid root")
	ErrSync       = errors.New("wrong synchronization of a window")
	ErrTag        = errors.New("invalid tag")
	ErrTopology   = errors.New("invalid topology")
	ErrTruncate   = errors.New("message truncated")
	ErrType       = errors.New("invalid datatype")
	ErrIO         = errors.New("file access failed")
	ErrMismatch   = errors.New("ranks disagree")
	ErrProcFailed = errors.New("peer failed")
	ErrFinalized  = errors.New("session finalized")
	ErrRevoked    = errors.New("communicator revoked")

	ErrProcFailedPending = errors.New("possible sender failed")
)

// New returns an error that matches class, one of the above, and reads as the
// formatted text alone. The format is that of [fmt.Errorf], %w included. Package
// mpi puts the call and the rank before it, so the text need give only the cause.
func New(class error, format string, args ...any) error {
	return &classified{class: class, detail: fmt.Errorf(format, args...)}
}

type classified struct{ class, detail error }

func (e *classified) Error() string   { return e.detail.Error() }
func (e *classified) Unwrap() []error { return []error{e.class, e.detail} }
