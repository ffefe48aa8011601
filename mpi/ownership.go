package mpi

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// ledger is mpi_check_buffers: it knows which request owns which memory. A request
// owns its buffers from its start until it is reported or freed, or its Done
// channel is closed, even if the operation itself ends sooner.
//
// The engine takes mu, so nothing that holds mu may wait for the engine.
type ledger struct {
	mu     sync.Mutex
	loans  map[*Request]*loan
	byPage map[uintptr]map[*loan]struct{}
	// faults keeps a report until the next Start, so that Wait can repeat it.
	faults map[*Request]error
}

func newLedger() *ledger {
	return &ledger{loans: map[*Request]*loan{}, byPage: map[uintptr]map[*loan]struct{}{}, faults: map[*Request]error{}}
}

// loan is the buffers of one request.
type loan struct {
	call       calls.ID
	send, recv []Buffer
	// sendSum and recvSum are what the buffers should hold. While a collective
	// runs, its receive buffers may hold anything.
	sendSum, recvSum uint64
	recvSealed       bool

	completed, watched bool
}

func checksum(buffers []Buffer) uint64 {
	var piece [4096]byte
	sum := xxhash.New()
	for _, b := range buffers {
		for offset := 0; offset < b.Len(); offset += len(piece) {
			b.PackAt(piece[:], offset)
			_, _ = sum.Write(piece[:min(len(piece), b.Len()-offset)]) // never fails
		}
	}
	return sum.Sum64()
}

// pages yields the keys under which buffers are indexed. All that are not
// contiguous are on page 0.
func pages(buffers ...Buffer) iter.Seq[uintptr] {
	const pageBytes = 16 << 10
	return func(yield func(uintptr) bool) {
		for _, b := range buffers {
			e := extentOf(b)
			for page := e.low / pageBytes; b.Len() > 0 && page <= e.high/pageBytes; page++ {
				if !yield(page) {
					return
				}
			}
		}
	}
}

// checkVacant refuses receive buffers that share memory with a request's.
func (l *ledger) checkVacant(recv ...Buffer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.findOwner(recv)
}

func (l *ledger) findOwner(recv []Buffer) error {
	for _, b := range recv {
		taken := func(owned Buffer) bool { return collide(b, owned) }
		for page := range pages(b) {
			for owner := range l.byPage[page] {
				if slices.ContainsFunc(owner.recv, taken) || slices.ContainsFunc(owner.send, taken) {
					return errs.New(errs.ErrBuffer, "the receive buffer is still owned by a request from %v; wait for that first", owner.call)
				}
			}
		}
	}
	return nil
}

// lend gives r its buffers, or says why it may not receive into them.
func (l *ledger) lend(r *Request, n *loan) error {
	n.call, n.sendSum = r.call, checksum(n.send)
	if n.recvSealed {
		n.recvSum = checksum(n.recv)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(r)
	delete(l.faults, r)
	if err := l.findOwner(n.recv); err != nil {
		return err
	}
	l.loans[r] = n
	for page := range pages(slices.Concat(n.send, n.recv)...) {
		if l.byPage[page] == nil {
			l.byPage[page] = map[*loan]struct{}{}
		}
		l.byPage[page][n] = struct{}{}
	}
	return nil
}

func (l *ledger) release(r *Request) {
	n := l.loans[r]
	if n == nil {
		return
	}
	delete(l.loans, r)
	for page := range pages(slices.Concat(n.send, n.recv)...) {
		if delete(l.byPage[page], n); len(l.byPage[page]) == 0 {
			delete(l.byPage, page)
		}
	}
}

func (l *ledger) verify(r *Request, n *loan) {
	changed := func(s side) error {
		return errs.New(errs.ErrBuffer, "the %s buffer was changed while the request owned it; wait for the request first", s)
	}
	switch {
	case checksum(n.send) != n.sendSum:
		l.faults[r] = changed(sendSide)
	case n.recvSealed && checksum(n.recv) != n.recvSum:
		l.faults[r] = changed(recvSide)
	}
}

// complete is called just before r completes. deliver, if not nil, writes r's
// receive buffer.
func (l *ledger) complete(r *Request, deliver func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := l.loans[r]
	if n != nil {
		l.verify(r, n)
	}
	if deliver != nil {
		deliver()
	}
	switch {
	case n == nil:
	case n.watched:
		l.release(r)
	default:
		n.recvSum, n.recvSealed, n.completed = checksum(n.recv), true, true
	}
}

// watch makes r give back its buffers as soon as it has completed.
func (l *ledger) watch(r *Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := l.loans[r]; n != nil {
		if n.watched = true; n.completed {
			l.verify(r, n)
			l.release(r)
		}
	}
}

// fault returns err, or else what was found wrong with r's buffers.
func (l *ledger) fault(r *Request, err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(err, l.faults[r])
}

// forget is for a request that is freed.
func (l *ledger) forget(r *Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(r)
	delete(l.faults, r)
}
