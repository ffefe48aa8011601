package progress

// Task is work to run inside the engine. It may be queued again once it has
// begun to run, and not before.
type Task struct {
	Run  func()
	next *Task
}

type taskList struct{ head, tail *Task }

func (l *taskList) push(t *Task) {
	t.next = nil
	if l.head == nil {
		l.head = t
	} else {
		l.tail.next = t
	}
	l.tail = t
}

// pop returns nil if the list is empty.
func (l *taskList) pop() *Task {
	t := l.head
	if t != nil {
		l.head = t.next
	}
	return t
}

// Submit runs t inside the engine: now if the lock is free, or else on the
// goroutine that holds it. It never waits, and may be called from anywhere.
func (e *Engine) Submit(t *Task) {
	if !e.tryRun(t.Run) {
		e.enqueue(t)
	}
}

// tryRun runs f inside the engine, if the lock is free.
func (e *Engine) tryRun(f func()) bool {
	if !e.TryEnter() {
		return false
	}
	f()
	e.Leave()
	return true
}

// enqueue leaves t to the holder of the lock.
func (e *Engine) enqueue(t *Task) {
	for {
		t.next = e.queue.Load()
		if e.queue.CompareAndSwap(t.next, t) {
			break
		}
	}
	// The holder may have left before the push.
	if e.TryEnter() {
		e.Leave()
	}
}

// Go is Submit for a function that has no Task of its own.
func (e *Engine) Go(f func()) {
	if !e.tryRun(f) {
		e.enqueue(&Task{Run: f})
	}
}

// Do runs f inside the engine and waits for it. Call it from outside.
func (e *Engine) Do(f func()) {
	if e.tryRun(f) {
		return
	}
	done := make(chan struct{})
	e.Go(func() {
		defer close(done)
		f()
	})
	<-done
}

// Defer runs t once the current task or poll has returned, before the lock is
// released. Call it inside the engine.
func (e *Engine) Defer(t *Task) { e.deferred.push(t) }

func (e *Engine) runDeferred() {
	for e.deferred.head != nil {
		e.deferred.pop().Run()
	}
}

func (e *Engine) runQueued() {
	var oldest *Task
	for t := e.queue.Swap(nil); t != nil; {
		next := t.next
		t.next, oldest = oldest, t
		t = next
	}
	for oldest != nil {
		t := oldest
		oldest = t.next
		t.Run()
	}
}
