package object

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

var errMalformed = errors.New("the message is not an encoded object")

// A reader receives a value that was sent in parts. It stops at the first error.
// Its methods take the zero value to fill, or an invalid one to skip a node.
type reader struct {
	in      *bytes.Buffer
	gob     *gob.Decoder // from in, which it does not read ahead, since that is an io.ByteReader
	structs []*sentStruct
	err     error
}

// sentStruct is one of the sender's struct types.
type sentStruct struct {
	names []string
	// indexes has, for each type that receives it, the field that takes each name,
	// or nil if there is none.
	indexes map[reflect.Type][][]int
}

func readParts(data []byte, v reflect.Value) error {
	in := bytes.NewBuffer(data)
	r := reader{in: in, gob: gob.NewDecoder(in)}
	r.read(v, atTop)
	return r.err
}

// place is where a node lies, which decides how strictly its type must match.
type place uint8

const (
	atTop place = iota
	inField
	inContainer
)

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) tag() tag {
	b, err := r.in.ReadByte()
	if err != nil {
		r.fail(errMalformed)
	}
	return tag(b)
}

// number returns 0 after an error.
func (r *reader) number(limit int) int {
	n, err := binary.ReadUvarint(r.in)
	if err != nil || n > uint64(limit) {
		r.fail(errMalformed)
	}
	if r.err != nil {
		return 0
	}
	return int(n)
}

// length reads a count of things that take at least a byte each.
func (r *reader) length() int { return r.number(r.in.Len()) }

func (r *reader) read(v reflect.Value, at place) { r.readNode(r.tag(), v, at) }

func (r *reader) readNode(t tag, v reflect.Value, at place) {
	switch {
	case t == tagOmitted && !v.IsValid():
		return
	case t == tagNil:
		r.readNil(v, at)
		return
	}
	if v = follow(v, maxPointers); r.err != nil {
		return
	}
	switch t {
	case tagGob:
		r.readGob(v)
	case tagNilMap:
		r.expect(v, reflect.Map)
	case tagNilInterface:
		r.expect(v, reflect.Interface)
	case tagStruct:
		r.readStruct(r.expect(v, reflect.Struct), at)
	case tagSlice:
		r.readElements(r.expect(v, reflect.Slice))
	case tagArray:
		r.readElements(r.expect(v, reflect.Array))
	case tagMap:
		r.readMap(r.expect(v, reflect.Map))
	case tagInterface:
		r.readInterface(r.expect(v, reflect.Interface))
	default:
		r.fail(errMalformed)
	}
}

// follow allocates up to that many of v's pointers, and returns what the last points to.
func follow(v reflect.Value, pointers int) reflect.Value {
	for ; pointers > 0 && v.Kind() == reflect.Pointer; pointers-- {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	return v
}

// expect returns v if it can take a node of that kind, and otherwise fails.
func (r *reader) expect(v reflect.Value, sent reflect.Kind) reflect.Value {
	if v.IsValid() && (v.Kind() != sent || sent != reflect.Interface && infoOf(v.Type()).decodesItself) {
		r.fail(fmt.Errorf("%v cannot hold the %v that was sent", v.Type(), sent))
		return reflect.Value{}
	}
	return v
}

// readNil needs a pointer to leave nil, except in a field: gob omits those.
func (r *reader) readNil(v reflect.Value, at place) {
	pointers := r.number(maxPointers)
	if !v.IsValid() {
		return
	}
	_, have := baseOf(v.Type())
	if have == 0 && at != inField {
		r.fail(fmt.Errorf("%v cannot hold the nil pointer that was sent", v.Type()))
	}
	follow(v, min(pointers, have-1))
}

func (r *reader) readGob(v reflect.Value) {
	if v.IsValid() {
		v = v.Addr()
	}
	if r.err == nil {
		r.err = r.gob.DecodeValue(v)
	}
}

func (r *reader) readElements(v reflect.Value) {
	switch n := r.length(); {
	case !v.IsValid():
		r.skip(n)
		return
	case v.Kind() == reflect.Slice:
		v.Grow(n)
		v.SetLen(n)
	case n != v.Len():
		r.fail(fmt.Errorf("%v cannot hold the array of %d that was sent", v.Type(), n))
	}
	for i := 0; i < v.Len() && r.err == nil; i++ {
		r.read(v.Index(i), inContainer)
	}
}

func (r *reader) skip(nodes int) {
	for ; nodes > 0 && r.err == nil; nodes-- {
		r.read(reflect.Value{}, inContainer)
	}
}

func (r *reader) readMap(v reflect.Value) {
	n := r.length()
	if !v.IsValid() {
		r.skip(2 * n)
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), n))
	key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for ; n > 0 && r.err == nil; n-- {
		r.read(key, inContainer)
		r.read(value, inContainer)
		v.SetMapIndex(key, value)
		key.SetZero()
		value.SetZero()
	}
}

func (r *reader) readStruct(v reflect.Value, at place) {
	sent := r.readFieldNames()
	if !v.IsValid() {
		r.skip(len(sent.names))
		return
	}
	indexes := sent.indexesIn(v.Type())
	if at == atTop && v.NumField() > 0 && !slices.ContainsFunc(indexes, func(index []int) bool { return index != nil }) {
		r.fail(fmt.Errorf("it has none of the fields that were sent, %v", sent.names))
	}
	for _, index := range indexes {
		var field reflect.Value
		t := r.tag()
		if index != nil && t != tagOmitted {
			field = v.FieldByIndex(index)
		}
		r.readNode(t, field, inField)
	}
}

func (r *reader) readFieldNames() *sentStruct {
	if number := r.number(len(r.structs)); number < len(r.structs) {
		return r.structs[number]
	}
	sent := &sentStruct{indexes: map[reflect.Type][][]int{}}
	for range r.length() {
		sent.names = append(sent.names, string(r.in.Next(r.length())))
	}
	r.structs = append(r.structs, sent)
	return sent
}

func (s *sentStruct) indexesIn(t reflect.Type) [][]int {
	indexes, known := s.indexes[t]
	if !known {
		indexes = make([][]int, len(s.names))
		for i, name := range s.names {
			if f, found := t.FieldByName(name); found && f.IsExported() {
				indexes[i] = f.Index
			}
		}
		s.indexes[t] = indexes
	}
	return indexes
}

func (r *reader) readInterface(v reflect.Value) {
	if r.readGob(v); !v.IsValid() {
		r.skip(1)
		return
	}
	if v.IsNil() {
		r.fail(errMalformed)
		return
	}
	// Gob gives the type as it was registered, which may have too few pointers for a nil.
	t, next := v.Elem().Type(), r.tag()
	var value reflect.Value
	if next == tagNil {
		pointers := r.number(maxPointers)
		for _, have := baseOf(t); have <= pointers; have++ {
			t = reflect.PointerTo(t)
		}
		value = reflect.New(t).Elem()
		follow(value, pointers)
	} else {
		value = reflect.New(t).Elem()
		r.readNode(next, value, inContainer)
	}
	v.Set(value)
}
