package pt2pt

// queue is a ring that grows. The zero queue is empty.
type queue[T any] struct {
	ring         []T // a power of two in length
	head, length int
}

func (q *queue[T]) at(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// push adds an element, for the caller to fill in.
func (q *queue[T]) push() *T {
	if q.length == len(q.ring) {
		grown := make([]T, max(2*q.length, 2))
		n := copy(grown, q.ring[q.head:])
		copy(grown[n:], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	q.length++
	return q.at(q.length - 1)
}

func (q *queue[T]) pop() (first T) {
	first, *q.at(0) = *q.at(0), first
	q.head, q.length = (q.head+1)&(len(q.ring)-1), q.length-1
	return first
}
