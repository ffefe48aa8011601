package match

import (
	"cmp"
	"iter"
	"slices"
)

// idList maps ids, added in increasing order, to values that are not zero. Unlike a map
// it keeps that order, and it is fastest when the oldest is removed first.
type idList[T comparable] struct {
	// entries[first:] are sorted. A removed one holds the zero value, and is never first.
	entries     []idEntry[T]
	first, size int
}

type idEntry[T comparable] struct {
	id    uint64
	value T
}

func (e *idEntry[T]) isRemoved() bool {
	var zero T
	return e.value == zero
}

// accepts reports whether id may be added.
func (l *idList[T]) accepts(id uint64) bool {
	return len(l.entries) == 0 || id > l.entries[len(l.entries)-1].id
}

func (l *idList[T]) add(id uint64, value T) {
	if len(l.entries) == cap(l.entries) && l.size <= len(l.entries)/2 {
		l.entries, l.first = slices.DeleteFunc(l.entries, func(e idEntry[T]) bool { return e.isRemoved() }), 0
	}
	if len(l.entries) == cap(l.entries) {
		l.entries = slices.Grow(l.entries, len(l.entries)) // append's smaller steps leave four times the garbage
	}
	l.entries = append(l.entries, idEntry[T]{id, value})
	l.size++
}

// search returns the index of the first entry whose id is at least id.
func (l *idList[T]) search(id uint64) int {
	if l.size == 0 || id <= l.entries[l.first].id {
		return l.first
	}
	at, _ := slices.BinarySearchFunc(l.entries[l.first:], id, func(e idEntry[T], id uint64) int { return cmp.Compare(e.id, id) })
	return l.first + at
}

// find returns where id's value is until the next add, or nil.
func (l *idList[T]) find(id uint64) *T {
	if at := l.search(id); at < len(l.entries) && l.entries[at].id == id && !l.entries[at].isRemoved() {
		return &l.entries[at].value
	}
	return nil
}

// remove does nothing if id is absent.
func (l *idList[T]) remove(id uint64) {
	const keptEntries = 1024
	value := l.find(id)
	if value == nil {
		return
	}
	var zero T
	*value = zero
	switch l.size--; {
	case l.size > 0:
		for l.entries[l.first].isRemoved() {
			l.first++
		}
	case cap(l.entries) > keptEntries:
		*l = idList[T]{}
	default:
		l.entries, l.first = l.entries[:0], 0
	}
}

// from yields the values whose id is at least id, in order. Entries may be removed
// meanwhile, but not added.
func (l *idList[T]) from(id uint64) iter.Seq[T] {
	return func(yield func(T) bool) {
		for at := l.search(id); at < len(l.entries); at++ {
			if e := &l.entries[at]; !e.isRemoved() && !yield(e.value) {
				return
			}
		}
	}
}

// near is like from for the count entries that follow id, or else that precede it,
// nearest first. Removed entries count too, which bounds the work.
func (l *idList[T]) near(id uint64, count int, backwards bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		at, step := l.search(id+1), 1
		if backwards {
			at, step = l.search(id)-1, -1
		}
		for ; count > 0 && l.first <= at && at < len(l.entries); at, count = at+step, count-1 {
			if e := &l.entries[at]; !e.isRemoved() && !yield(e.value) {
				return
			}
		}
	}
}
