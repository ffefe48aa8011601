// Package progress is a rank's progress engine: one lock over all of the rank's
// communication state, a work queue for those who find it taken, and the
// polling that moves operations forward.
//
// Code that holds the lock runs "inside the engine". It never blocks. Waiting
// callers poll for themselves; when none does, a background goroutine takes
// over, and it alone sleeps on the transports.
package progress

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

// Config says how the engine's waiters should behave.
type Config struct {
	// Crowded means that ranks outnumber cores, so spinning would hold up the
	// very peer that is awaited.
	Crowded bool
	// Goroutines means that the peers are goroutines of this process.
	Goroutines bool
	// Waiting, if not nil, times the waits.
	Waiting *Stopwatch
	// Stuck, if StuckAfter is positive, is called on a goroutine of its own when a
	// waiter has slept that long, unless it has been called during that sleep.
	Stuck      func()
	StuckAfter time.Duration
}

// Source is something that the engine polls. Its functions run inside the
// engine. Only Poll is required: see framework.Poller.
type Source struct {
	Poll   func() (worked bool)
	Needed *bool
	Arm    func(watch func(fd int, writable bool))
	Disarm func()
}

// source has beside a Source what each poll reads of it.
type source struct {
	needed *bool // never nil
	poll   func() (worked bool)
	*Source
}

// Engine is one rank's progress engine.
type Engine struct {
	locked atomic.Bool
	queue  atomic.Pointer[Task] // newest first

	// Guarded by locked.
	deferred                   taskList
	sources                    []source
	completions, polls, leaves uint64
	callerPolled               bool // a caller has polled since the background goroutine last did
	armed                      bool // the sources will wake the background goroutine

	outside      outsideTasks
	config       Config
	budget       pollBudget
	pollers      atomic.Int32 // waiters that yield and poll by turns
	sleepers     sleepers
	stacks       stackRequests
	stuckReports atomic.Uint32
	waker        waker
	stopping     atomic.Bool
	stopped      chan struct{}
}

// Start returns a running engine. Stop it when the rank ends.
func Start(config Config) *Engine {
	e := newEngine(config)
	go e.background()
	return e
}

func newEngine(config Config) *Engine {
	e := &Engine{config: config, stopped: make(chan struct{})}
	e.budget.configure(config)
	e.waker.signal = make(chan struct{}, 1)
	e.sleepers.init()
	return e
}

// Stop ends polling and the background goroutine. Tasks still run.
func (e *Engine) Stop() {
	e.Do(func() { e.sources = nil })
	e.stopping.Store(true)
	e.Wake()
	<-e.stopped
}

// Wake makes the engine poll soon. Any goroutine may call it.
func (e *Engine) Wake() { e.waker.wake() }

// Add starts polling s, and returns the function that stops it. Both may be
// called from anywhere, and take effect in order.
func (e *Engine) Add(s *Source) (remove func()) {
	// The slice is replaced, never changed, since a poll may be ranging over it.
	added := source{cmp.Or(s.Needed, new(true)), s.Poll, s}
	e.Go(func() { e.sources = append(slices.Clip(e.sources), added) })
	return func() {
		e.Go(func() {
			e.sources = slices.DeleteFunc(slices.Clone(e.sources), func(x source) bool { return x.Source == s })
		})
	}
}

// TryEnter takes the lock if it is free, and then runs what was queued, which
// keeps each goroutine's operations in order.
func (e *Engine) TryEnter() bool {
	if !e.locked.CompareAndSwap(false, true) {
		return false
	}
	if e.armed || e.queue.Load() != nil {
		e.afterEnter()
	}
	return true
}

func (e *Engine) afterEnter() {
	if e.armed {
		// The caller may change what there is to wait for, so the background
		// goroutine has to arm the sources again.
		e.disarm()
		e.callerPolled = true
		e.Wake()
	}
	e.runQueued()
}

// Leave releases the lock, after running every task that is due.
func (e *Engine) Leave() {
	e.leaves++
	leaves := e.leaves
	e.unlock()
	if e.sleepers.count.Load() > 0 && e.sleepers.takeHandover() {
		e.Wake()
	}
	if leaves%leavesPerYield == 0 {
		yieldToGC()
	}
}

func (e *Engine) unlock() {
	for {
		e.runDeferred()
		e.locked.Store(false)
		// Whoever queued a task after our last check may have found the lock taken.
		if e.queue.Load() == nil || !e.TryEnter() {
			return
		}
	}
}

// Poll makes one round of progress, unless another goroutine is doing so.
func (e *Engine) Poll() (worked bool) {
	if !e.TryEnter() {
		return false
	}
	worked = e.PollInside()
	e.Leave()
	e.RunOutside()
	return worked
}

// PollInside is Poll for a caller that has entered the engine itself. Tasks
// and sources must not call it.
func (e *Engine) PollInside() (worked bool) {
	e.callerPolled = true
	return e.poll()
}

// Polls counts the rounds of polling. Call it inside the engine.
func (e *Engine) Polls() uint64 { return e.polls }

func (e *Engine) poll() (worked bool) {
	e.polls++
	if e.queue.Load() != nil {
		e.runQueued()
		worked = true
	}
	if e.deferred.head != nil {
		e.runDeferred()
		worked = true
	}
	for _, s := range e.sources {
		if *s.needed && s.poll() {
			e.runDeferred()
			worked = true
		}
	}
	return worked || e.outside.due.Load()
}
