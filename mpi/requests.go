package mpi

import (
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

type requests []*Request

// longList is the length from which a pass over a list costs more than a message. A loop
// of calls on such a list stays linear because each pass is preceded by a batch of
// completions, and because a search for one resumes where the last one ended.
const longList = 512

func (rs requests) count(call calls.ID) { rs.outermost().count(call) }

// outermost returns the request nearest to an end of the list that is not nil, or nil.
// Programs clear the entries that they are done with, from either end.
func (rs requests) outermost() *Request {
	for i, j := 0, len(rs)-1; i <= j; i, j = i+1, j-1 {
		if rs[i] != nil {
			return rs[i]
		}
		if rs[j] != nil {
			return rs[j]
		}
	}
	return nil
}

// scan returns an active request that is not done, or nil; whether such requests
// belong to several sessions; and whether any active one is done.
func (rs requests) scan() (pending *Request, mixed, anyDone bool) {
	for _, r := range rs {
		switch {
		case !r.isActive():
		case r.record.Event.Done():
			anyDone = true
		case pending == nil:
			pending = r
		case r.comm.engine != pending.comm.engine:
			mixed = true
		}
	}
	return pending, mixed, anyDone
}

// pending returns an active request that is not done, or nil.
func (rs requests) pending() *Request {
	for _, r := range rs {
		if !r.isDone() && r.isActive() {
			return r
		}
	}
	return nil
}

// reportSuccesses reports requests up to the first that is running or has failed,
// and returns the list from there on.
func (rs requests) reportSuccesses() requests {
	for i, r := range rs {
		if !r.isActive() {
			continue
		}
		if !r.record.Event.Done() || r.collectErr() != nil {
			return rs[i:]
		}
		r.report()
	}
	return nil
}

func (rs requests) poll() {
	if pending := rs.pending(); pending != nil {
		pending.engine().PollOrYield()
		rs.pollBatch()
	}
}

// pollBatch lets a run of completions go on, if the list is long.
func (rs requests) pollBatch() {
	if len(rs) < longList {
		return
	}
	if pending := rs.pending(); pending != nil {
		pending.engine().PollBatch(len(rs))
	}
}

func (rs requests) anyFailed() bool {
	for _, r := range rs {
		if r.isActive() && r.record.Event.Done() && r.Err() != nil {
			return true
		}
	}
	return false
}

func (rs requests) markAwaited() {
	for _, r := range rs {
		if r.isActive() {
			r.record.MarkAwaited()
		}
	}
}

// reportDone reports the active requests that are done, appends their indices if
// asked, and returns the first error among them.
func (rs requests) reportDone(indices *[]int) (first error) {
	for i, r := range rs {
		if !r.isActive() || !r.isDone() {
			continue
		}
		err := r.collectErr()
		// Of goroutines that wait for some, only one may have each index.
		if r.report() && indices != nil {
			*indices = append(*indices, i)
		} else if indices != nil {
			continue
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// reportOne reports one request that is done. finished is false if some are active and
// none is done.
func (rs requests) reportOne() (index int, s Status, finished bool, err error) {
	if len(rs) < longList {
		return rs.reportOneFrom(0)
	}
	r := rs.outermost()
	if r.isNil() || r.comm == nil {
		return rs.reportOneFrom(0)
	}
	// A list that has completed as a whole is reported in order, wherever the last ended.
	resumeAt, start := &r.comm.resumeAt, 0
	if !rs[0].isActive() || !rs[0].isDone() {
		start = int(resumeAt.Load()) % len(rs)
	}
	if index, s, finished, err = rs.reportOneFrom(start); index != Undefined {
		resumeAt.Store(int64(index) + 1)
	}
	return index, s, finished, err
}

// reportOneFrom is reportOne for a search that begins at start, and wraps around.
func (rs requests) reportOneFrom(start int) (index int, s Status, finished bool, err error) {
	finished = true
	for i := range rs {
		if i += start; i >= len(rs) {
			i -= len(rs)
		}
		r := rs[i]
		if !r.isActive() {
			continue
		}
		if !r.isDone() {
			finished = false
			continue
		}
		r.endCheck()
		if err = r.outcome(&s); r.report() {
			return i, s, true, err
		}
	}
	return Undefined, emptyStatus, finished, nil
}

// awaitOne waits until an active request is done or none is active, and reports
// whether any was. It ends early with the index and the error of a pending request.
func (rs requests) awaitOne() (anyActive bool, index int, err error) {
	finished := func() bool {
		anyActive = false
		for _, r := range rs {
			if r.isActive() {
				if anyActive = true; r.isDone() {
					return true
				}
			}
		}
		return !anyActive
	}
	// Another goroutine may report the request that ends the wait.
	if pending, mixed, _ := rs.scan(); pending != nil {
		marked := false
		sleeping := func() {
			if !marked {
				marked = true
				rs.markAsGroup(pending.comm.rank.Requests)
			}
		}
		index, err = rs.awaitUnlessPending(pending.comm, &progress.Wait{
			Ready: finished, Count: len(rs), Event: rs.event, Any: true, Mixed: mixed, Sleeping: sleeping,
		})
		if marked {
			rs.setWaitGroup(0)
		}
		return true, index, err
	}
	finished()
	return anyActive, Undefined, nil
}

// markAsGroup notes that a goroutine sleeps until any active request is done.
func (rs requests) markAsGroup(reporter *request.Reporter) {
	active := 0
	for _, r := range rs {
		if r.isActive() {
			active++
		}
	}
	if active == 1 {
		rs.markAwaited()
	} else {
		rs.setWaitGroup(reporter.NewWaitGroup(active))
	}
}

func (rs requests) setWaitGroup(g request.WaitGroup) {
	for _, r := range rs {
		if r.isActive() {
			r.record.SetWaitGroup(g)
		}
	}
}

// event returns the completion of request i, or nil if it is inactive.
func (rs requests) event(i int) (*progress.Engine, *progress.Event) {
	r := rs[i]
	switch {
	case !r.isActive():
		return nil, nil
	case r.comm == nil: // refused, and so done
		return nil, &r.record.Event
	}
	return r.engine(), &r.record.Event
}
