package progress

import (
	"sync"
	"sync/atomic"
)

// outsideTasks is work that the engine asks for but that may not run inside it.
type outsideTasks struct {
	due     atomic.Bool // the list is not empty; written under mu
	running sync.Mutex  // keeps the tasks in order, one at a time

	mu   sync.Mutex
	list taskList
}

// DeferOutside runs t without the lock, on a goroutine that is driving progress.
// Such tasks run in order and one at a time, so none may wait for a peer. Call it
// inside the engine.
func (e *Engine) DeferOutside(t *Task) {
	o := &e.outside
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list.push(t)
	o.due.Store(true)
}

// RunOutside runs the tasks of DeferOutside, unless another goroutine is doing so.
// Call it outside the engine.
func (e *Engine) RunOutside() {
	if e.outside.due.Load() {
		e.outside.run()
	}
}

func (o *outsideTasks) run() (ran bool) {
	for o.due.Load() && o.running.TryLock() {
		o.mu.Lock()
		t := o.list.pop()
		o.due.Store(o.list.head != nil)
		o.mu.Unlock()
		if t != nil {
			t.Run()
		}
		o.running.Unlock()
		ran = true
	}
	return ran
}
