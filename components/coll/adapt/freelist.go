package adapt

import "fmt"

// bounds is how a free list starts, stops and grows.
type bounds struct{ min, max, inc int }

func (b bounds) String() string { return fmt.Sprintf("min %d, max %d, inc %d", b.min, b.max, b.inc) }

// freeList lends items to calls.
type freeList[T any] struct {
	bounds  bounds
	create  func() *T
	idle    []*T
	lent    int
	stalled line
}

func (f *freeList[T]) hasRoom() bool { return f.lent < f.bounds.max }

// admits reports whether r may take an item, and stalls r if not. An item is
// essential if r cannot finish its first unfinished segment without it.
func (f *freeList[T]) admits(r *run, essential bool) bool {
	if f.hasRoom() || essential && (r == r.resources.active.first() || r.child) {
		return true
	}
	if r.inStalled.line == nil {
		f.stalled.push(&r.inStalled)
		r.stalls++
	}
	return false
}

func (f *freeList[T]) take() *T {
	if len(f.idle) == 0 {
		f.grow()
	}
	last := len(f.idle) - 1
	item := f.idle[last]
	f.idle = f.idle[:last]
	f.lent++
	return item
}

// grow adds to a list whose items are all lent; past its bound, only one.
func (f *freeList[T]) grow() {
	batch := f.bounds.inc
	if f.lent == 0 && f.bounds.min > 0 {
		batch = f.bounds.min
	}
	for range max(1, min(batch, f.bounds.max-f.lent)) {
		f.idle = append(f.idle, f.create())
	}
}

func (f *freeList[T]) put(item *T) {
	f.idle = append(f.idle, item)
	f.lent--
}
