package mpi

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"errors"
	"reflect"

	"github.com/mica-mpi/mica/errs"
)

// throughGob runs f, which panics for a nil pointer or in a user's own method.
func throughGob[T any](verb string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errs.New(errs.ErrType, "cannot %s %v: %v", verb, reflect.TypeFor[T](), cause)
		}
	}()
	if err := f(); err != nil {
		return errs.New(errs.ErrType, "cannot %s %v: %w", verb, reflect.TypeFor[T](), err)
	}
	return nil
}

func encodeObject[T any](v T) ([]byte, error) {
	// Through a pointer, an interface is sent as one, with its dynamic type. But gob
	// cannot find a type's own encoder through two pointers.
	value := reflect.ValueOf(&v)
	if value.Elem().Kind() == reflect.Pointer {
		value = value.Elem()
	}
	var encoded bytes.Buffer
	err := throughGob[T]("encode", func() error {
		if (ancestors{}).recurIn(value) {
			return errors.New("the value contains itself, and gob follows every pointer")
		}
		return gob.NewEncoder(&encoded).EncodeValue(value)
	})
	return encoded.Bytes(), err
}

// decodeObject decodes the result of a helper: nil, if nothing was for this rank.
func decodeObject[T any](encoded []byte, err error) (T, error) {
	var v, zero T
	if err != nil || encoded == nil {
		return zero, err
	}
	if err := throughGob[T]("decode", func() error { return gob.NewDecoder(bytes.NewReader(encoded)).Decode(&v) }); err != nil {
		return zero, err
	}
	return v, nil
}

func decodeObjects[T any](parts [][]byte, err error) ([]T, error) {
	if parts == nil {
		return nil, err
	}
	values := make([]T, len(parts))
	for i, part := range parts {
		if values[i], err = decodeObject[T](part, nil); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// ancestors is the pointers, maps and slices on the way down to a value. It finds
// the cycles on which gob would overflow the stack, which no recover can catch.
type ancestors map[reference]bool

type reference struct {
	address uintptr
	length  int
	typ     reflect.Type
}

// recurIn reports whether what gob would encode of v contains itself.
func (above ancestors) recurIn(v reflect.Value) bool {
	t := v.Type()
	if !refers(t) || encodesItself(t) {
		return false
	}
	if kind := t.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
		here := reference{address: v.Pointer(), typ: t}
		if kind == reflect.Slice {
			here.length = v.Len()
		}
		if above[here] {
			return true
		}
		above[here] = true
		defer delete(above, here)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		return !v.IsNil() && above.recurIn(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && above.recurIn(value) {
				return true
			}
		}
	case reflect.Map:
		if !refers(t.Key()) && !refers(t.Elem()) {
			return false
		}
		for entry := v.MapRange(); entry.Next(); {
			if above.recurIn(entry.Key()) || above.recurIn(entry.Value()) {
				return true
			}
		}
	case reflect.Slice, reflect.Array:
		if !refers(t.Elem()) {
			return false
		}
		for i := range v.Len() {
			if above.recurIn(v.Index(i)) {
				return true
			}
		}
	}
	return false
}

func encodesItself(t reflect.Type) bool {
	methods := reflect.PointerTo(t)
	return methods.Implements(reflect.TypeFor[gob.GobEncoder]()) || methods.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}

// refers reports whether gob would find a pointer, map, slice or interface in a t.
func refers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface:
		return true
	case reflect.Array:
		return refers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() && refers(field.Type) {
				return true
			}
		}
	}
	return false
}
