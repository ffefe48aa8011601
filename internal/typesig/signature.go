package typesig

import "fmt"

// A Signature sums up the basic elements of a message, so that a receiver can
// check them against its buffer. For data of one kind it is that kind. For mixed
// data it is a hash of the sequence of kinds, whatever their nesting and layout.
// Padding within a Go struct counts as bytes.
//
// Signatures are the same in every process, and fit in 31 bits. The zero
// Signature belongs to untyped data, which every buffer accepts.
type Signature uint32

const hashedBit = 1 << 30

// Signature returns the signature of the first packed bytes of an endless array
// of c.
func (c *Content) Signature(bytes int) Signature {
	if c.Kind != Mixed {
		return Signature(c.Kind)
	}
	return c.mixedSignature(bytes)
}

func (c *Content) mixedSignature(bytes int) Signature {
	if c.Sequence == nil {
		return Signature(Mixed)
	}
	d := c.Sequence.prefix(bytes)
	if d.kind != Mixed {
		return Signature(d.kind)
	}
	return hashedBit | Signature(d.hash%hashedBit)
}

// Accepts reports whether a message with signature s and that many bytes may land
// in an array of c: whether its basic elements are a prefix of an endless one.
// Empty messages match anything, as do bytes (uint8) on either side.
func (c *Content) Accepts(s Signature, bytes int) bool {
	return Signature(c.Kind) == s || c.acceptsOther(s, bytes)
}

func (c *Content) acceptsOther(s Signature, bytes int) bool {
	if bytes <= 0 || !s.IsTyped() || !Signature(c.Kind).IsTyped() {
		return true
	}
	return c.Kind == Mixed && (c.Sequence == nil || c.mixedSignature(bytes) == s)
}

// IsTyped reports whether s belongs to more than plain bytes.
func (s Signature) IsTyped() bool { return s > Signature(Uint8) }

// String names the kind of data, such as "float64".
func (s Signature) String() string {
	if s > Signature(Mixed) {
		return fmt.Sprintf("%v (signature %#x)", Mixed, uint32(s))
	}
	return Kind(s).String()
}

// Count returns how many basic elements make up a message of that many bytes. It
// is not ok if they are of mixed kinds, or as for [WholeElements].
func (s Signature) Count(bytes int) (n int, ok bool) {
	return WholeElements(bytes, Kind(min(s, Signature(Mixed))).Bytes())
}

// WholeElements returns how many elements of a size make up that many bytes. It
// is not ok if the last is cut short. No bytes always make 0 elements.
func WholeElements(bytes, elementBytes int) (n int, ok bool) {
	if bytes <= 0 || elementBytes == 0 || bytes%elementBytes != 0 {
		return 0, bytes == 0
	}
	return bytes / elementBytes, true
}
