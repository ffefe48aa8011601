package progress

import (
	"slices"
	"sync"
	"testing"
)

// The submitter pushes and finds the lock still taken; only then does the holder leave.
func TestTaskQueuedBeforeTheHolderLeavesRuns(t *testing.T) {
	e, ran := newEngine(Config{}), false
	enter(t, e)
	e.Go(func() { ran = true })
	if ran {
		t.Fatal("the task ran while the lock was taken")
	}
	if e.Leave(); !ran {
		t.Error("the task is stranded")
	}
}

// The submitter finds the lock taken; the holder leaves and finds no task; only then
// does the submitter push.
func TestTaskQueuedAfterTheHolderLeavesRuns(t *testing.T) {
	e, ran := newEngine(Config{}), false
	enter(t, e)
	if e.TryEnter() {
		t.Fatal("the lock was taken twice")
	}
	e.Leave()
	if e.enqueue(&Task{Run: func() { ran = true }}); !ran {
		t.Error("the task is stranded")
	}
}

func TestTasksQueuedByTasksRunInOrder(t *testing.T) {
	e := newEngine(Config{})
	var order []int
	note := func(n int) func() { return func() { order = append(order, n) } }
	e.Go(func() {
		e.Go(func() {
			e.Go(note(4))
			e.Defer(&Task{Run: note(3)})
		})
		e.Go(note(2))
		e.Defer(&Task{Run: note(1)})
	})
	if want := []int{1, 2, 3, 4}; !slices.Equal(order, want) {
		t.Errorf("the order is %v, want %v", order, want)
	}
}

// The holder has released the lock and not yet looked at the queue, when the
// goroutine whose task is there makes its next call.
func TestQueuedTaskIsNotOvertaken(t *testing.T) {
	e, ran := newEngine(Config{}), false
	enter(t, e)
	e.Go(func() { ran = true })
	e.locked.Store(false)
	if enter(t, e); !ran {
		t.Error("the next call would run before the task")
	}
}

// A second goroutine finds the outside tasks running, and leaves its own to the first.
func TestOutsideTaskAddedWhileAnotherRunsIsRun(t *testing.T) {
	e, ran := newEngine(Config{}), false
	second := &Task{Run: func() { ran = true }}
	first := &Task{Run: func() {
		e.Go(func() { e.DeferOutside(second) })
		if e.RunOutside(); ran {
			t.Error("two outside tasks ran at once")
		}
	}}
	e.Go(func() { e.DeferOutside(first) })
	if e.RunOutside(); !ran {
		t.Error("the task is stranded")
	}
}

func TestConcurrentTasksRunOnceAndInOrder(t *testing.T) {
	const goroutines, tasks = 8, 2000
	e := newEngine(Config{})
	var next [goroutines]int
	var submitters sync.WaitGroup
	for g := range goroutines {
		submitters.Go(func() {
			for i := range tasks {
				e.Go(func() {
					if next[g] == i {
						next[g]++
					}
				})
			}
		})
	}
	submitters.Wait()
	for g, count := range next {
		if count != tasks {
			t.Errorf("task %d of goroutine %d ran out of turn, or never", count, g)
		}
	}
}
