// Package object turns Go values into bytes and back, for SendObject and its
// relatives. It follows encoding/gob, except that a pointer arrives nil if and only
// if it was sent nil. Gob itself omits a field that points to a zero value, and
// refuses a nil pointer anywhere but in a field.
//
// A value that gob handles well is a plain gob stream. Any other is sent in parts:
// the byte partsMarker, and then one node. A node is a [tag] and what that calls for.
// Numbers are uvarints, and all the gob values in it make up one stream.
package object

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"reflect"

	"github.com/mica-mpi/mica/errs"
)

// partsMarker cannot start a gob stream, whose first message is not empty.
const partsMarker = 0

// A tag says what a node holds. As in gob, pointers that are not nil leave no trace.
type tag byte

const (
	tagGob          tag = iota // a gob value
	tagOmitted                 // nothing: a field that is zero
	tagNil                     // a nil pointer, behind a number of pointers that are not nil
	tagNilMap                  // nothing: a nil map behind a pointer, which gob would make empty
	tagNilInterface            // nothing: gob cannot skip a nil interface value
	tagStruct                  // the number of a list of field names, the list if it is new, and a node for each
	tagSlice                   // a length, and a node for each element
	tagArray                   // likewise
	tagMap                     // a length, and nodes for the key and the value of each entry
	tagInterface               // a gob interface value that has the dynamic type, and a node
)

// Encode returns the bytes of v, or an error of class [errs.ErrType].
func Encode[T any](v T) ([]byte, error) {
	// Through a pointer, an interface is sent as one, with its dynamic type. But gob
	// cannot find a type's own encoder through two pointers.
	value := reflect.ValueOf(&v)
	if value.Elem().Kind() == reflect.Pointer {
		value = value.Elem()
	}
	var out bytes.Buffer
	err := guard[T]("encode", func() error {
		var s scanner
		switch s.scan(value, false); {
		case s.err != nil:
			return s.err
		case s.needsParts:
			return writeParts(&out, value)
		}
		return gob.NewEncoder(&out).EncodeValue(value)
	})
	return out.Bytes(), err
}

// Decode returns the value that data holds, or zero and an error of class
// [errs.ErrType]. T may differ from the type that was encoded, as gob allows.
func Decode[T any](data []byte) (T, error) {
	var v, zero T
	err := guard[T]("decode", func() error {
		if len(data) > 0 && data[0] == partsMarker {
			return readParts(data[1:], reflect.ValueOf(&v).Elem())
		}
		return gob.NewDecoder(bytes.NewReader(data)).Decode(&v)
	})
	if err != nil {
		return zero, err
	}
	return v, nil
}

// guard turns an error or a panic in f, which calls a type's own methods, into ErrType.
func guard[T any](verb string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = errs.New(errs.ErrType, "cannot %s %v: %w", verb, reflect.TypeFor[T](), err)
		}
	}()
	return f()
}
