package mpi

import (
	"cmp"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/progress"
)

// WaitAll waits for every request, or until one has failed: it then returns that
// error, and the unfinished requests stay active and still own their buffers.
// Each request's Wait gives its status afterwards.
func WaitAll(rs ...*Request) error {
	requests(rs).count(calls.WaitAll)
	rest := requests(rs).reportSuccesses()
	pending, mixed, anyDone := rest.scan()
	if pending == nil || anyDone && rest.anyFailed() {
		return rest.reportDone(nil)
	}
	// Successes shorten the list, and only a failure somewhere causes a search.
	list, failed := rest, false
	var failures uint64
	finished := func() bool {
		if rest = rest.reportSuccesses(); len(rest) == 0 || failed {
			return true
		}
		now := pending.comm.rank.Requests.Failures()
		if now == failures && !rest[0].isDone() {
			return false
		}
		failures = now
		return rest.anyFailed()
	}
	marked := false
	sleeping := func() {
		if !marked {
			marked = true
			rest.markAwaited()
		}
	}
	_, err := list.awaitUnlessPending(pending.comm, &progress.Wait{
		Ready: finished, Count: len(list), Event: list.event, Mixed: mixed, Sleeping: sleeping,
		Completed: func(i int) { failed = failed || list[i:i+1].anyFailed() },
	})
	return cmp.Or(rest.reportDone(nil), err)
}

// WaitAny waits for one active request, and returns its index, status and error. Each
// completion is reported once. The index is Undefined if none is active. With
// [ErrProcFailedPending] it is that of a request that is still active.
func WaitAny(rs ...*Request) (index int, s Status, err error) {
	all := requests(rs)
	all.count(calls.WaitAny)
	for {
		if index, s, finished, err := all.reportOne(); finished {
			return index, s, err
		}
		if _, index, err := all.awaitOne(); err != nil {
			return index, emptyStatus, err
		}
		all.pollBatch()
	}
}

// WaitSome waits for at least one active request, and returns the indices of all
// that have completed, with the first error among them. It returns none if none
// is active. Each request's Wait gives its status afterwards.
func WaitSome(rs ...*Request) (indices []int, err error) {
	all := requests(rs)
	all.count(calls.WaitSome)
	for {
		if pending := all.pending(); pending != nil {
			pending.engine().PollBatch(len(all))
		}
		if err = all.reportDone(&indices); len(indices) > 0 {
			return indices, err
		}
		if anyActive, _, err := all.awaitOne(); !anyActive || err != nil {
			return nil, err
		}
	}
}

// TestAll is a [WaitAll] that reports false, and leaves every request as it was,
// instead of waiting.
func TestAll(rs ...*Request) (done bool, err error) {
	all := requests(rs)
	all.count(calls.TestAll)
	all.poll()
	pending := all.pending()
	if pending != nil && !all.anyFailed() {
		_, err = all.firstPending()
		return false, err
	}
	return pending == nil, all.reportDone(nil)
}

// TestAny is a [WaitAny] that reports false, with the index Undefined, instead of
// waiting.
func TestAny(rs ...*Request) (index int, s Status, done bool, err error) {
	all := requests(rs)
	all.count(calls.TestAny)
	if len(all) >= longList {
		// Even finding an engine to poll may take a pass over the list.
		if index, s, done, err = all.reportOne(); done {
			return index, s, done, err
		}
	}
	all.poll()
	if index, s, done, err = all.reportOne(); !done {
		index, err = all.firstPending()
	}
	return index, s, done, err
}

// TestSome is a [WaitSome] that returns no indices instead of waiting.
func TestSome(rs ...*Request) (indices []int, err error) {
	all := requests(rs)
	all.count(calls.TestSome)
	all.poll()
	if err = all.reportDone(&indices); len(indices) == 0 {
		_, err = all.firstPending()
	}
	return indices, err
}
