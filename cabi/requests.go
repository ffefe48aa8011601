//go:build linux && cgo

package cabi

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// A list is the application's array of requests.
type list []requestHandle

func listOf(a address, n int) list { return array[requestHandle](a, n) }

func (l list) startAll() error {
	for _, h := range l {
		if err := h.restart(); err != nil {
			return err
		}
	}
	return nil
}

// operations returns what is running, at the same indices, and the index of the first request that
// is done, or Undefined.
func (l list) operations() (operations []*mpi.Request, anyRuns bool, firstDone int) {
	operations, firstDone = make([]*mpi.Request, len(l)), mpi.Undefined
	for i := len(l) - 1; i >= 0; i-- {
		switch r := l[i].find(); {
		case r == nil:
		case r.state == running:
			operations[i], anyRuns = r.operation, true
		case r.state == done:
			firstDone = i
		}
	}
	return operations, anyRuns, firstDone
}

// statuses fills in the application's array of statuses. MPI_ERROR is written even if no request has
// failed: the standard leaves it alone then, but programs written for MPICH read it.
type statuses struct {
	all   []status // nil for MPI_STATUSES_IGNORE
	given int
	first error
}

func statusesAt(a address, n int) statuses {
	if a == 0 {
		return statuses{}
	}
	return statuses{all: array[status](a, n)}
}

func (s *statuses) next() *status {
	if s.given++; s.all == nil {
		return nil
	}
	return &s.all[s.given-1]
}

// note takes the error of the last status.
func (s *statuses) note(err error) {
	if s.all != nil {
		s.all[s.given-1].err = int32(classOf(err))
	}
	if s.first == nil || classOf(s.first) == errPending {
		s.first = cmp.Or(err, s.first)
	}
}

func (s *statuses) err() error {
	if s.first == nil {
		return nil
	}
	withOwner, _ := errors.AsType[ownedError](s.first)
	return owned(fail(errInStatus, "the first is: %v", s.first), withOwner.owner)
}

// whyRunning returns the error for the status of a request that a failure elsewhere has left running.
func (r *request) whyRunning() error {
	outcome, isDone, err := r.operation.Test()
	if isDone {
		r.finish(outcome, err)
		return nil
	}
	return owned(cmp.Or(err, fail(errPending, "the request is still running")), r.owner)
}

func (l list) reportAll(a address, m mode) error {
	out := statusesAt(a, len(l))
	for i := range l {
		var err error
		r, s := l[i].find(), out.next()
		if r == nil || r.state == inactive {
			s.setEmpty()
		} else if r.settle() {
			err = l[i].report(r, s, m)
		} else if err = r.whyRunning(); err == nil {
			err = l[i].report(r, s, m)
		}
		out.note(err)
	}
	return out.err()
}

// waitAll goes on after a failed request, as C programs expect, unless a loss may keep the others waiting.
func (l list) waitAll(statuses address) error {
	operations, _, firstDone := l.operations()
	if firstDone != mpi.Undefined && l.anyLost() {
		return l.reportAll(statuses, collect)
	}
	err := mpi.WaitAll(operations...)
	if err == nil && statuses == 0 && l.releasePlain() {
		return nil
	}
	for err != nil && !isLoss(err) && !l.anyLost() {
		err = mpi.WaitAll(operations...)
	}
	return l.reportAll(statuses, collect)
}

// anyLost settles the requests, and finds a loss that package mpi has reported before, or behind another error.
func (l list) anyLost() bool {
	return slices.ContainsFunc(l.settle(), func(i int) bool { return isLoss(l[i].find().err) })
}

// releasePlain is the fast path of requests that have succeeded, and whose statuses nobody wants. It
// releases those that need nothing else, and reports whether that was all.
func (l list) releasePlain() (all bool) {
	all = true
	for part := range slices.Chunk(l, 64) {
		plain := make([]handle, 0, 64)
		for i, h := range part {
			if r := h.find(); r != nil && r.state == running && r.hooks == nil && !r.persistent {
				plain, part[i], r.state = append(plain, handle(h)), requestHandle(requestNull), inactive
			} else if r != nil {
				all = false
			}
		}
		requests.give(plain...)
	}
	return all
}

func (l list) testAll(flag *int32, statuses address, m mode) error {
	operations, _, firstDone := l.operations()
	allDone, err := mpi.TestAll(operations...)
	anyReported := err != nil || firstDone != mpi.Undefined // with an error, TestAll reports all that are complete
	if *flag = cBool(allDone); allDone || isLoss(err) || anyReported && l.anyLost() {
		return l.reportAll(statuses, m)
	}
	return nil
}

// settle returns the indices of the requests that are done.
func (l list) settle() (indices []int) {
	for i, h := range l {
		if r := h.find(); r != nil && r.settle() {
			indices = append(indices, i)
		}
	}
	return indices
}

func (l list) waitAny(index *int32, s *status) error {
	operations, _, i := l.operations()
	var err error
	if i == mpi.Undefined {
		i, _, err = mpi.WaitAny(operations...)
	}
	return l.reportOne(i, err, index, s, collect)
}

func (l list) testAny(index, flag *int32, s *status, m mode) error {
	operations, _, i := l.operations()
	isDone, err := true, error(nil)
	if i == mpi.Undefined {
		i, _, isDone, err = mpi.TestAny(operations...)
	}
	if *flag = cBool(isDone); !isDone && err == nil {
		*index = mpi.Undefined
		return nil
	}
	return l.reportOne(i, err, index, s, m)
}

// reportOne takes the results of a WaitAny.
func (l list) reportOne(i int, err error, index *int32, s *status, m mode) error {
	if *index = int32(i); i == mpi.Undefined {
		s.setEmpty()
		return err
	}
	r := l[i].find()
	if !r.settle() {
		return owned(err, r.owner)
	}
	return l[i].report(r, s, m)
}

func (l list) waitSome(count *int32, indices integers, statuses address) error {
	operations, anyRuns, firstDone := l.operations()
	var err error
	if firstDone == mpi.Undefined {
		_, err = mpi.WaitSome(operations...)
	}
	return l.reportSome(anyRuns, err, count, indices, statuses, collect)
}

func (l list) testSome(count *int32, indices integers, statuses address, m mode) error {
	operations, anyRuns, _ := l.operations()
	_, err := mpi.TestSome(operations...)
	return l.reportSome(anyRuns, err, count, indices, statuses, m)
}

// reportSome takes the error of a WaitSome. A receive that a death has left pending is listed too, and stays active.
func (l list) reportSome(anyRuns bool, err error, count *int32, indices integers, a address, m mode) error {
	listed := l.settle()
	if listed == nil && errors.Is(err, mpi.ErrProcFailedPending) {
		listed = l.pendingOrDone()
	}
	if *count = int32(len(listed)); !anyRuns && listed == nil {
		*count = mpi.Undefined
	}
	indices.write(listed)
	out := statusesAt(a, len(listed))
	for _, i := range listed {
		if r, s := l[i].find(), out.next(); r.state == done {
			out.note(l[i].report(r, s, m))
		} else {
			out.note(owned(err, r.owner))
		}
	}
	return out.err()
}

func (l list) pendingOrDone() (indices []int) {
	for i, h := range l {
		if r := h.find(); r != nil && r.state == running && classOf(r.whyRunning()) != errPending {
			indices = append(indices, i)
		}
	}
	return indices
}
