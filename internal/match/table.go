package match

import (
	"iter"
	"math/bits"
)

// node is an item that can be queued in a table with no allocation.
type node[T any] struct {
	key        Envelope
	next, prev *node[T] // a ring of the nodes with this key, oldest first
	chain      *node[T] // on a ring's oldest node: the next ring in its bucket
	item       T
}

// isQueued reports whether n is in a table: an op is still posted, or a message unmatched.
func (n *node[T]) isQueued() bool { return n.next != nil }

// table is a first-in-first-out queue for each envelope. Every operation takes
// constant time, however much is pending.
type table[T any] struct {
	buckets    []*node[T]
	keys, size int
}

// hash keeps runs of tags in adjacent buckets, which avoids cache misses when
// very many are pending.
func (e *Envelope) hash() uint64 {
	const runBits = 6
	sourceAndRun := uint64(uint32(e.Source))<<32 | uint64(uint32(e.Tag)>>runBits)
	hi, lo := bits.Mul64(e.Context+e.Call*0x9e3779b97f4a7c15+sourceAndRun*0xc2b2ae3d27d4eb4f, 0xd6e8feb86659fd93)
	return hi ^ lo + uint64(e.Tag&(1<<runBits-1))
}

// link returns the pointer that leads, or would lead, to key's oldest node.
func (t *table[T]) link(key *Envelope) **node[T] {
	link := &t.buckets[key.hash()&uint64(len(t.buckets)-1)]
	for n := *link; n != nil; n = *link {
		if n.key.Tag == key.Tag && n.key.Source == key.Source && n.key.Call == key.Call && n.key.Context == key.Context {
			break
		}
		link = &n.chain
	}
	return link
}

// first returns the oldest node with key, or nil.
func (t *table[T]) first(key *Envelope) *node[T] {
	if t.size == 0 {
		return nil
	}
	return *t.link(key)
}

func (t *table[T]) push(n *node[T]) {
	if t.keys >= len(t.buckets) {
		t.resize(max(4*len(t.buckets), minBuckets))
	}
	t.size++
	link := t.link(&n.key)
	if oldest := *link; oldest != nil {
		n.next, n.prev = oldest, oldest.prev
		n.prev.next, oldest.prev = n, n
		return
	}
	n.next, n.prev = n, n
	*link = n
	t.keys++
}

func (t *table[T]) remove(n *node[T]) { t.removeAt(t.link(&n.key), n) }

func (t *table[T]) removeAt(link **node[T], n *node[T]) {
	t.size--
	if n.next == n {
		*link = n.chain
		if t.keys--; len(t.buckets) > keptBuckets && t.keys == 0 {
			t.buckets = nil
		}
	} else {
		n.prev.next, n.next.prev = n.next, n.prev
		if *link == n {
			*link, n.next.chain = n.next, n.chain
		}
	}
	n.next, n.prev, n.chain = nil, nil, nil
}

// pop removes and returns the oldest node with key, or nil.
func (t *table[T]) pop(key *Envelope) *node[T] {
	if t.size == 0 {
		return nil
	}
	link := t.link(key)
	n := *link
	if n != nil {
		t.removeAt(link, n)
	}
	return n
}

// A table that has emptied keeps no more than keptBuckets.
const minBuckets, keptBuckets = 64, 4096

func (t *table[T]) resize(buckets int) {
	old := t.buckets
	t.buckets = make([]*node[T], buckets)
	for _, n := range old {
		for n != nil {
			next := n.chain
			bucket := &t.buckets[n.key.hash()&uint64(len(t.buckets)-1)]
			n.chain, *bucket = *bucket, n
			n = next
		}
	}
}

// ring yields n and the later nodes with its key. n is the oldest, or nil.
func (n *node[T]) ring(yield func(*node[T]) bool) bool {
	for at := n; at != nil; {
		if !yield(at) {
			return false
		}
		if at = at.next; at == n {
			break
		}
	}
	return true
}

// items returns what is queued under key, oldest first.
func (t *table[T]) items(key Envelope) (items []T) {
	t.first(&key).ring(func(n *node[T]) bool {
		items = append(items, n.item)
		return true
	})
	return items
}

// all yields every node. The table must not change meanwhile.
func (t *table[T]) all() iter.Seq[*node[T]] {
	return func(yield func(*node[T]) bool) {
		for _, n := range t.buckets {
			for ; n != nil; n = n.chain {
				if !n.ring(yield) {
					return
				}
			}
		}
	}
}

// where returns the nodes that match, so that the caller may remove them.
func (t *table[T]) where(match func(*node[T]) bool) (found []*node[T]) {
	// Shrink first, so that a pass costs in proportion to what the table holds now.
	if fitting := max(minBuckets, 2<<bits.Len(uint(t.keys))); len(t.buckets) > 4*fitting {
		t.resize(fitting)
	}
	for n := range t.all() {
		if match(n) {
			found = append(found, n)
		}
	}
	return found
}

// wildcard says which parts of an envelope are wild.
type wildcard uint8

const (
	anySource wildcard = 1 << iota
	anyTag
	wholeCall = anySource | anyTag
	wildcards = 4 // including none
)

func (e *Envelope) wildcard() (w wildcard) {
	if e.Source == AnySource {
		w |= anySource
	}
	if e.Tag == AnyTag {
		w |= anyTag
	}
	return w
}

func (e Envelope) with(w wildcard) Envelope {
	source, tag := e.Source, e.Tag
	if w&anySource != 0 {
		source = AnySource
	}
	if w&anyTag != 0 {
		tag = AnyTag
	}
	return Envelope{e.Context, e.Call, source, tag}
}
