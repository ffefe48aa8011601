package progress

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestArrivalJustBeforeArmingIsSeen(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		var ev Event
		p.onArm = func() {
			p.onArm = nil
			p.deliver(&ev)
		}
		e.Wake()
		if synctest.Wait(); !ev.Done() {
			t.Error("the engine sleeps on an arrival")
		}
	})
}

// Entering disarms the sources, so nothing else would wake the background goroutine.
func TestProgressGoesOnAfterACallerLeaves(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		var ev Event
		enter(t, e)
		e.Leave()
		p.deliver(&ev)
		if time.Sleep(2 * longestTick); !ev.Done() {
			t.Error("nobody polls")
		}
	})
}

// betweenTicks leaves the background goroutine asleep on its timer, with the sources
// not armed.
func betweenTicks(e *Engine) {
	e.Poll()
	synctest.Wait()
}

func TestNoWaiterWaitsForATick(t *testing.T) {
	for name, wait := range map[string]func(*Engine, *Event){
		"Await":  (*Engine).Await,
		"Notify": func(e *Engine, ev *Event) { <-e.Notify(ev) },
	} {
		t.Run(name, func(t *testing.T) {
			withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
				var ev Event
				betweenTicks(e)
				returned := start(func() { wait(e, &ev) })
				if p.deliver(&ev); !returned() {
					t.Error("nobody polls for the waiter")
					e.CompleteOutside(&ev)
				}
			})
		})
	}
}

// The background goroutine finds the lock taken, and sleeps for a tick.
func TestLeavingHandsPollingOverForASleeper(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, p *transport) {
		var ev Event
		enter(t, e)
		returned := start(func() { e.Await(&ev) })
		p.deliver(&ev)
		if e.Leave(); !returned() {
			t.Error("nobody polls for the waiter")
			e.CompleteOutside(&ev)
		}
	})
}

func TestIdleEngineDoesNotPoll(t *testing.T) {
	withEngine(t, Config{}, func(t *testing.T, e *Engine, _ *transport) {
		var ev Event
		start(func() { e.Await(&ev) })
		before := e.polls
		time.Sleep(time.Hour)
		if synctest.Wait(); e.polls != before {
			t.Errorf("it polled %d times", e.polls-before)
		}
		e.CompleteOutside(&ev)
	})
}

// Real time bounds this test, since poll(2) is beyond synctest.
func TestSleepOnDescriptorsEnds(t *testing.T) {
	for name, tc := range map[string]struct{ before, during func(*waker, *os.File) }{
		"woken before": {before: func(w *waker, _ *os.File) { w.wake() }},
		"woken during": {during: func(w *waker, _ *os.File) { w.wake() }},
		"readable":     {during: func(_ *waker, peer *os.File) { peer.Close() }},
	} {
		t.Run(name, func(t *testing.T) {
			ours, peer, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			w := &waker{signal: make(chan struct{}, 1)}
			w.watch(int(ours.Fd()), false)
			if tc.before != nil {
				tc.before(w, peer)
			}
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				w.sleep()
			}()
			if tc.during != nil {
				for !w.polling.Load() {
					time.Sleep(time.Millisecond)
				}
				time.Sleep(10 * time.Millisecond) // let it reach poll(2)
				tc.during(w, peer)
			}
			select {
			case <-ended:
			case <-time.After(20 * time.Second):
				t.Error("it sleeps on")
			}
			peer.Close()
			<-ended
			ours.Close()
			w.close()
		})
	}
}
