package progress

import (
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The tests fix the order of goroutines in two ways. An engine from newEngine has no
// background goroutine to hide a stranded task, so one goroutine can play every
// part. Under synctest, Wait returns when all goroutines are asleep, and no timer
// fires unless the test itself sleeps.

// transport is a source whose arrivals wake the engine only while it is armed, as a
// real one's do.
type transport struct {
	engine  *Engine
	arrived chan *Event
	armed   chan struct{} // holds a value while armed
	onArm   func()        // runs just before it is armed
}

func (p *transport) deliver(ev *Event) {
	p.arrived <- ev
	if len(p.armed) > 0 {
		p.engine.Wake()
	}
}

func (p *transport) poll() bool {
	select {
	case ev := <-p.arrived:
		p.engine.Complete(ev)
		return true
	default:
		return false
	}
}

func (p *transport) arm(func(int, bool)) {
	if p.onArm != nil {
		p.onArm()
	}
	p.armed <- struct{}{}
}

// withEngine runs test under synctest, on a running engine that has gone to sleep.
func withEngine(t *testing.T, config Config, test func(t *testing.T, e *Engine, p *transport)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		e := newEngine(config)
		p := &transport{engine: e, arrived: make(chan *Event, 16), armed: make(chan struct{}, 1)}
		e.Add(&Source{Poll: p.poll, Arm: p.arm, Disarm: func() { <-p.armed }})
		go e.background()
		defer e.Stop()
		synctest.Wait()
		test(t, e, p)
	})
}

// start runs f on a new goroutine until all are asleep. returned runs them so
// again, and reports whether f is over.
func start(f func()) (returned func() bool) {
	over := make(chan struct{})
	go func() {
		defer close(over)
		f()
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return cancelled(over)
	}
}

func enter(t *testing.T, e *Engine) {
	t.Helper()
	if !e.TryEnter() {
		t.Fatal("the lock is taken")
	}
}

func polls(e *Engine) (count uint64) {
	e.Do(func() { count = e.Polls() })
	return count
}

// listWait is a wait for all of some events, or for any.
func listWait(e *Engine, events []Event, forAny bool, checks *int) *Wait {
	return &Wait{
		Count: len(events), Any: forAny,
		Event: func(i int) (*Engine, *Event) { return e, &events[i] },
		Ready: func() bool {
			*checks++
			for i := range events {
				if events[i].Done() == forAny {
					return forAny
				}
			}
			return !forAny
		},
	}
}
