// Package typemap says where the packed bytes of a datatype lie. Package datatype works
// that out, and a file's view is laid out by it.
package typemap

// A Run is Count blocks of Bytes adjacent bytes each. The first starts at Offset, and each
// of the others Stride bytes after the one before.
type Run struct{ Offset, Bytes, Stride, Count int }

// Order is how each block lies after the one before it.
type Order int

// The orders. A whole has the greatest order of its parts.
const (
	Ascending   Order = iota // at or after its end
	Overlapping              // at or after its start
	Backward
)

// Map is an endless array of a type that has data. Offsets are from the array's origin.
type Map interface {
	// Walk yields, in order, where a range of the packed bytes lies. It takes no time for
	// those before. The caller sees to it that no offset overflows.
	Walk(first, bytes int, yield func(Run) bool)
	// Order returns the array's order.
	Order() Order
}

// Carrier lets a public type hold a Map without exporting it: the type embeds a Carrier,
// and only packages that can call [Of] see inside.
type Carrier struct{ carries Map }

// Carry returns the Carrier of m.
func Carry(m Map) Carrier { return Carrier{m} }

func (c *Carrier) carriedMap() Map { return c.carries }

// Of returns the Map of a value that embeds a [Carrier].
func Of(v interface{ carriedMap() Map }) Map { return v.carriedMap() }
