package datatype

import (
	"math/bits"
	"sort"

	"github.com/mica-mpi/mica/internal/basic"
)

// A digest sums up the kinds of a string of packed bytes. Its hash is the
// polynomial with one coefficient a byte, taken at a fixed point modulo a prime,
// so digests concatenate, and give one result however the string was grouped.
type digest struct {
	kind  basic.Kind
	hash  uint64
	shift uint64 // the point to the power of the length
}

const (
	modulus = 1<<61 - 1
	point   = 0x1b873593cc9e2d51
)

var emptyDigest = digest{shift: 1}

// mulAdd returns x × y + z modulo the prime, which exceeds all three.
func mulAdd(x, y, z uint64) uint64 {
	high, low := bits.Mul64(x, y)
	return (high<<3 | low>>61 + low&modulus + z) % modulus
}

func (d digest) then(next digest) digest {
	return digest{d.kind.Join(next.kind), mulAdd(d.hash, next.shift, next.hash), mulAdd(d.shift, next.shift, 0)}
}

func (d digest) times(count int) digest {
	result := emptyDigest
	for ; count > 0; count, d = count/2, d.then(d) {
		if count%2 == 1 {
			result = result.then(d)
		}
	}
	return result
}

func uniformDigest(kind basic.Kind, bytes int) digest {
	return digest{kind, uint64(kind), point}.times(bytes)
}

// A sequence is the order of kinds in a type's packed bytes, apart from their
// layout. It is immutable, shared and never empty.
type sequence struct {
	digest
	bytes int
	terms []term // nil unless the kind is Mixed
}

type repetition struct {
	of    *sequence
	count int
}

// A term repeats a sequence from packed byte start up to the next term.
type term struct {
	of     *sequence
	start  int
	before digest // of the bytes before start
}

func uniform(kind basic.Kind, bytes int) *sequence {
	return &sequence{digest: uniformDigest(kind, bytes), bytes: bytes}
}

func appendRepetition(to []repetition, r repetition) []repetition {
	if last := len(to) - 1; last >= 0 && to[last].of == r.of {
		to[last].count += r.count
		return to
	}
	return append(to, r)
}

// concat joins repetitions, of which nil ones are empty. It returns nil if all are.
func concat(repetitions []repetition) *sequence {
	s := &sequence{digest: emptyDigest}
	for _, r := range repetitions {
		if r.of != nil {
			s.terms = append(s.terms, term{r.of, s.bytes, s.digest})
			s.digest = s.then(r.of.times(r.count))
			s.bytes += r.of.bytes * r.count
		}
	}
	if s.bytes == 0 {
		return nil
	}
	if s.kind != basic.Mixed {
		s.terms = nil
	}
	return s
}

// prefix returns the digest of the first bytes of s repeated without end.
func (s *sequence) prefix(bytes int) digest {
	d := emptyDigest
	for s.kind == basic.Mixed {
		d = d.then(s.times(bytes / s.bytes))
		if bytes %= s.bytes; bytes == 0 {
			return d
		}
		t := &s.terms[sort.Search(len(s.terms), func(i int) bool { return s.terms[i].start > bytes })-1]
		d, s, bytes = d.then(t.before), t.of, bytes-t.start
	}
	return d.then(uniformDigest(s.kind, bytes))
}
