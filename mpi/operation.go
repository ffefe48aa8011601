package mpi

import (
	"errors"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
)

// The kinds of operation that requests carry. That of a nonblocking send or receive
// is the matcher itself.

// persistentMessage is a persistent send or receive.
type persistentMessage struct {
	request.Operation
	comm *Comm
	post match.Post
}

func (m *persistentMessage) Start(r *request.Record) error { return m.comm.post(r, &m.post) }

// collectiveOperation is a collective that has been started.
type collectiveOperation struct{}

func (collectiveOperation) Cancel(*request.Record) error {
	return errors.New("a collective cannot be cancelled")
}

func (collectiveOperation) Free(r *request.Record) error {
	if !r.Event.Done() {
		return errors.New("a collective cannot be freed while it runs; wait for it first")
	}
	return nil
}

// nonblockingCollective is a collective that is started once.
type nonblockingCollective struct {
	collectiveOperation
	call *dispatch.Invocation
}

func (k *nonblockingCollective) Start(r *request.Record) error {
	call := k.call
	k.call = nil // it is reused once it has finished
	call.Start(r)
	return nil
}

// persistentCollective is a collective that has been prepared.
type persistentCollective struct {
	collectiveOperation
	call  *dispatch.Invocation
	freed atomic.Bool
}

func (k *persistentCollective) Start(r *request.Record) error {
	k.call.Restart(r)
	return nil
}

func (k *persistentCollective) Free(r *request.Record) error {
	err := k.collectiveOperation.Free(r)
	if err == nil && !k.freed.Swap(true) {
		k.call.Free()
	}
	return err
}
