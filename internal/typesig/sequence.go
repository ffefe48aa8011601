package typesig

import (
	"math/bits"
	"sort"
)

// A digest sums up the kinds of a string of packed bytes. Its hash is the
// polynomial with one coefficient a byte, taken at a fixed point modulo a prime,
// so digests concatenate, and give one result however the string was grouped.
type digest struct {
	kind  Kind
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

func uniformDigest(kind Kind, bytes int) digest {
	return digest{kind, uint64(kind), point}.times(bytes)
}

// A Sequence is the order of kinds in a type's packed bytes, apart from their
// layout. It is immutable, shared and never empty.
type Sequence struct {
	digest
	bytes int
	terms []term // nil unless the kind is Mixed
}

// A Repetition is Count copies of a sequence.
type Repetition struct {
	Of    *Sequence
	Count int
}

// A term repeats a sequence from packed byte start up to the next term.
type term struct {
	of     *Sequence
	start  int
	before digest // of the bytes before start
}

// Uniform returns the sequence of that many bytes of one kind.
func Uniform(kind Kind, bytes int) *Sequence {
	return &Sequence{digest: uniformDigest(kind, bytes), bytes: bytes}
}

// AppendRepetition appends r, or merges it with a last one of the same sequence.
func AppendRepetition(to []Repetition, r Repetition) []Repetition {
	if last := len(to) - 1; last >= 0 && to[last].Of == r.Of {
		to[last].Count += r.Count
		return to
	}
	return append(to, r)
}

// Concat joins repetitions, of which nil ones are empty. It returns nil if all are.
func Concat(repetitions []Repetition) *Sequence {
	s := &Sequence{digest: emptyDigest}
	for _, r := range repetitions {
		if r.Of != nil {
			s.terms = append(s.terms, term{r.Of, s.bytes, s.digest})
			s.digest = s.then(r.Of.times(r.Count))
			s.bytes += r.Of.bytes * r.Count
		}
	}
	if s.bytes == 0 {
		return nil
	}
	if s.kind != Mixed {
		s.terms = nil
	}
	return s
}

// prefix returns the digest of the first bytes of s repeated without end.
func (s *Sequence) prefix(bytes int) digest {
	d := emptyDigest
	for s.kind == Mixed {
		d = d.then(s.times(bytes / s.bytes))
		if bytes %= s.bytes; bytes == 0 {
			return d
		}
		t := &s.terms[sort.Search(len(s.terms), func(i int) bool { return s.terms[i].start > bytes })-1]
		d, s, bytes = d.then(t.before), t.of, bytes-t.start
	}
	return d.then(uniformDigest(s.kind, bytes))
}

// Equal reports whether two sequences, neither nil, list the same kinds.
func (s *Sequence) Equal(other *Sequence) bool { return s.digest == other.digest }
