// Package typesig says what the packed form of a datatype holds. Package datatype
// works that out; reductions choose a kernel by it, and receives check messages
// against it.
package typesig

import (
	"reflect"
	"strconv"
)

// Kind is a machine type. Go types of one representation share a Kind: int,
// int64 and time.Duration, say. The values travel in message envelopes.
type Kind uint8

// The kinds. None belongs to types without a basic element, and Mixed to those
// with several kinds.
const (
	None Kind = iota
	Uint8
	Uint16
	Uint32
	Uint64
	Int8
	Int16
	Int32
	Int64
	Float32
	Float64
	Complex64
	Complex128
	Bool
	Float16
	BFloat16
	Mixed
)

var kinds = [...]struct {
	name  string
	bytes int
}{
	None:  {"untyped data", 0},
	Uint8: {"uint8", 1}, Uint16: {"uint16", 2}, Uint32: {"uint32", 4}, Uint64: {"uint64", 8},
	Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Float32: {"float32", 4}, Float64: {"float64", 8},
	Complex64: {"complex64", 8}, Complex128: {"complex128", 16},
	Bool:    {"bool", 1},
	Float16: {"Float16", 2}, BFloat16: {"BFloat16", 2},
	Mixed: {"mixed types", 0},
}

// Float16Bits is the one field of a Float16, and so of any type defined from that.
type Float16Bits uint16

// BFloat16Bits is the same for a BFloat16.
type BFloat16Bits uint16

var halfKinds = map[reflect.Type]Kind{reflect.TypeFor[Float16Bits](): Float16, reflect.TypeFor[BFloat16Bits](): BFloat16}

// KindOf returns the Kind of a Go number, half float or boolean, and None for other types.
func KindOf(t reflect.Type) Kind {
	if t.Kind() == reflect.Struct && t.NumField() == 1 {
		return halfKinds[t.Field(0).Type]
	}
	name := t.Kind().String()
	switch t.Kind() {
	case reflect.Int:
		name = "int" + strconv.Itoa(t.Bits())
	case reflect.Uint, reflect.Uintptr:
		name = "uint" + strconv.Itoa(t.Bits())
	}
	for k := Uint8; k < Mixed; k++ {
		if kinds[k].name == name {
			return k
		}
	}
	return None
}

func (k Kind) String() string { return kinds[k].name }

// Bytes returns the size of one element, or 0 for None and Mixed.
func (k Kind) Bytes() int { return kinds[k].bytes }

// Ordered reports whether k is an integer or a float.
func (k Kind) Ordered() bool { return Uint8 <= k && k <= Float64 || k == Float16 || k == BFloat16 }

// Join returns the kind of data made of both k and other.
func (k Kind) Join(other Kind) Kind {
	switch {
	case k == None:
		return other
	case other == None || other == k:
		return k
	}
	return Mixed
}
