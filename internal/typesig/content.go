package typesig

import (
	"math/bits"
	"reflect"
	"slices"
)

// Content describes packed data. The zero value describes no data at all.
type Content struct {
	Kind Kind
	// kinds has a bit for each kind in the data if Kind is Mixed.
	kinds uint32
	// Mismatch is set only in the type of a view whose slice lacks some of its
	// kinds. It is the text of the warning that a call then gives.
	Mismatch *string
	// LocKind is the kind of the values if the data is an array of
	// value-and-index pairs, and otherwise None.
	LocKind Kind
	// Units lists every Go type T for which the data is exactly a []T. It is
	// shared, and never written.
	Units []reflect.Type
	// Sequence orders the kinds in one element. It is nil if that has no bytes.
	Sequence *Sequence
}

// Join describes data made of both c and other, in any order. The caller, which
// knows the order, replaces the Sequence.
func (c Content) Join(other Content) Content {
	if c.Kind == None {
		return other
	}
	if other.Kind == None {
		return c
	}
	c.Kind, c.kinds = c.Kind.Join(other.Kind), c.kindSet()|other.kindSet()
	if c.LocKind != other.LocKind {
		c.LocKind = None
	}
	foreign := func(t reflect.Type) bool { return !slices.Contains(other.Units, t) }
	if slices.ContainsFunc(c.Units, foreign) {
		c.Units = slices.DeleteFunc(slices.Clone(c.Units), foreign)
	}
	return c
}

// IsPlain reports whether the kind is the signature, and a call has nothing to warn of.
func (c *Content) IsPlain() bool { return c.Kind != Mixed && c.Mismatch == nil }

func (c *Content) kindSet() uint32 {
	if c.Kind == Mixed {
		return c.kinds
	}
	return 1 << c.Kind
}

// MissingFrom returns a kind that c has and memory lacks, or None. As in a message,
// bytes on either side match anything.
func (c *Content) MissingFrom(memory *Content) Kind {
	missing := c.kindSet() &^ memory.kindSet() &^ (1<<None | 1<<Uint8)
	if missing == 0 || memory.Kind == Uint8 {
		return None
	}
	return Kind(bits.TrailingZeros32(missing))
}

// Carrier lets a public type hold a Content without exporting it: the type
// embeds a Carrier, and only packages that can call [ContentOf] see inside.
type Carrier struct{ content Content }

func (c *Carrier) carried() *Content { return &c.content }

// ContentOf returns the Content of a value that embeds a [Carrier].
func ContentOf(v interface{ carried() *Content }) *Content { return v.carried() }
