package adapt

// queue is first in, first out. It keeps its memory, so that reuse allocates nothing.
type queue[T any] struct {
	ring        []*T // its length is zero or a power of two
	head, count int
}

// first returns the oldest item, or nil.
func (q *queue[T]) first() *T {
	if q.count == 0 {
		return nil
	}
	return q.ring[q.head]
}

func (q *queue[T]) push(item *T) {
	if q.count == len(q.ring) {
		ring := make([]*T, max(4, 2*q.count))
		n := copy(ring, q.ring[q.head:])
		copy(ring[n:], q.ring[:q.head])
		q.ring, q.head = ring, 0
	}
	q.ring[(q.head+q.count)&(len(q.ring)-1)] = item
	q.count++
}

func (q *queue[T]) pop() *T {
	item := q.ring[q.head]
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.count--
	return item
}

// line is a queue of calls that any of them may leave early.
type line struct{ head, tail *place }

// place is a call's position in a line.
type place struct {
	run        *run
	line       *line // nil when in none
	prev, next *place
}

// first returns the call at the front, or nil.
func (l *line) first() *run {
	if l.head == nil {
		return nil
	}
	return l.head.run
}

func (l *line) push(p *place) {
	p.line, p.prev = l, l.tail
	if l.tail == nil {
		l.head = p
	} else {
		l.tail.next = p
	}
	l.tail = p
}

func (p *place) leave() {
	if p.line == nil {
		return
	}
	if p.prev == nil {
		p.line.head = p.next
	} else {
		p.prev.next = p.next
	}
	if p.next == nil {
		p.line.tail = p.prev
	} else {
		p.next.prev = p.prev
	}
	*p = place{run: p.run}
}
