// Package opaque lets a public package declare a type whose contents only Mica
// can build and read: after
//
//	type Comm opaque.Box[state.Comm]
//
// a *Comm converts to and from a *Box, and shows no field or method but its own.
package opaque

// Box holds a T.
type Box[T any] struct{ value T }

// Boxed is any type that is declared as a Box of T.
type Boxed[T any] interface{ ~struct{ value T } }

// Of returns a box that holds value.
func Of[T any](value T) Box[T] { return Box[T]{value} }

// Open returns the box's contents.
func (b *Box[T]) Open() *T { return &b.value }
