package datatype

import (
	"fmt"

	"github.com/mica-mpi/mica/internal/basic"
)

// A Signature sums up the basic elements of a message, so that a receiver can
// check them against its buffer. For data of one kind it is that kind; Go types
// with one representation, such as int64 and time.Duration, are one kind. For
// mixed data it is a hash of the sequence of kinds, whatever their nesting and
// layout. Padding within a Go struct counts as bytes.
//
// Signatures are the same in every process, and fit in 31 bits. The zero
// Signature belongs to untyped data, which every buffer accepts.
type Signature uint32

const (
	byteSignature  = Signature(basic.Uint8)
	mixedSignature = Signature(basic.Mixed)
	hashedBit      = 1 << 30
)

// Signature returns the signature of all of b's data.
func (b Buffer) Signature() Signature {
	if b.t != nil && b.t.signature != mixedSignature {
		return b.t.signature
	}
	return b.wholeSignature()
}

// wholeSignature stays out of line so that Signature can be inlined.
//
//go:noinline
func (b Buffer) wholeSignature() Signature { return b.Type().prefixSignature(b.Len()) }

// prefixSignature returns the signature of the first packed bytes of an endless
// array of t.
func (t *Type) prefixSignature(bytes int) Signature {
	if t.size == 0 {
		return t.signature
	}
	d := t.sequence.prefix(bytes)
	if d.kind != basic.Mixed {
		return Signature(d.kind)
	}
	return hashedBit | Signature(d.hash%hashedBit)
}

// Accepts reports whether a message with signature s and that many bytes may land
// in b: whether its basic elements are a prefix of b's. Empty messages match
// anything, as do bytes (uint8) on either side. Length is not judged: a message
// longer than b is compared as if b's count were larger.
func (b Buffer) Accepts(s Signature, bytes int) bool {
	return b.t == nil || b.t.signature == s || b.t.acceptsOther(s, bytes)
}

func (t *Type) acceptsOther(s Signature, bytes int) bool {
	if bytes <= 0 || s <= byteSignature || t.signature <= byteSignature {
		return true
	}
	return t.signature == mixedSignature && (t.size == 0 || t.prefixSignature(bytes) == s)
}

// String names the kind of data, such as "float64".
func (s Signature) String() string {
	if s > mixedSignature {
		return fmt.Sprintf("%v (signature %#x)", basic.Mixed, uint32(s))
	}
	return basic.Kind(s).String()
}

// Count returns how many basic elements make up a message of that many bytes. It
// is not ok if they are of mixed kinds, or if the last is cut short. An empty
// message always has 0.
func (s Signature) Count(bytes int) (n int, ok bool) {
	return wholeElements(bytes, basic.Kind(min(s, mixedSignature)).Bytes())
}

// CountOf returns how many of b's elements make up that many packed bytes. It is
// not ok if the last is cut short. No bytes always make 0 elements.
func (b Buffer) CountOf(bytes int) (n int, ok bool) {
	size := b.Type().size
	if bytes > 0 && bytes == b.count*size {
		return b.count, true
	}
	return wholeElements(bytes, size)
}

func wholeElements(bytes, size int) (n int, ok bool) {
	if bytes <= 0 || size == 0 || bytes%size != 0 {
		return 0, bytes == 0
	}
	return bytes / size, true
}
