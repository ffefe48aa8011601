package match

import (
	"errors"
	"sync"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

var recordPool = sync.Pool{New: func() any { return &request.Record{Outcome: new(request.Outcome)} }}

// Perform does a whole operation. It enters the engine.
func (m *Matcher) Perform(p *Post) (request.Result, error) {
	if m.engine.TryEnter() {
		return m.PerformInside(p)
	}
	p.Blocking = true
	r := recordPool.Get().(*request.Record)
	m.enqueue(r, p)
	return m.awaitResult(r)
}

// PerformInside is Perform for a caller that has entered the engine. It leaves.
func (m *Matcher) PerformInside(p *Post) (request.Result, error) {
	p.Blocking = true
	sends := p.Kind.IsSend()
	if sends && m.SendAtOnce(p) {
		m.engine.Leave()
		return request.Result{}, nil
	}
	r := recordPool.Get().(*request.Record)
	if sends {
		m.startSend(r, p)
	} else {
		m.StartInside(r, p)
	}
	m.engine.AwaitInside(&r.Event)
	return m.awaitResult(r)
}

// Exchange does a send and a receive at once. It enters the engine.
func (m *Matcher) Exchange(send, recv *Post) (request.Result, error) {
	send.Blocking, recv.Blocking = true, true
	inside := m.engine.TryEnter()
	if inside && m.SendAtOnce(send) {
		return m.PerformInside(recv)
	}
	s, r := recordPool.Get().(*request.Record), recordPool.Get().(*request.Record)
	if inside {
		m.startSend(s, send)
		m.StartInside(r, recv)
		m.engine.Leave()
	} else {
		m.Start(s, send)
		m.Start(r, recv)
	}
	// With one peer dead, the other may be waiting for it too, and never answer.
	halves := [...]*request.Record{r, s}
	m.engine.AwaitWith(nil, &progress.Wait{
		Ready: func() bool { return s.Event.Done() && r.Event.Done() || failedForDeadPeer(s) || failedForDeadPeer(r) },
		Count: len(halves),
		Event: func(i int) (*progress.Engine, *progress.Event) { return m.engine, &halves[i].Event },
	})
	for _, half := range halves {
		if !half.Event.Done() {
			_ = m.Cancel(half) // never fails
		}
	}
	received, recvErr := m.awaitResult(r)
	if _, err := m.awaitResult(s); err != nil && !errors.Is(err, request.ErrCancelled) {
		return received, err
	}
	return received, recvErr
}

func failedForDeadPeer(r *request.Record) bool {
	return r.Event.Done() && r.Err != nil && errors.Is(r.Err, errs.ErrProcFailed)
}

func (m *Matcher) awaitResult(r *request.Record) (request.Result, error) {
	m.engine.Await(&r.Event)
	result, err := r.Result, r.Err
	r.Event, r.Err = progress.Event{}, nil
	recordPool.Put(r)
	return result, err
}
