package object

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"reflect"
	"slices"
)

// A writer sends a value that has no cycle in parts. It stops at the first error.
type writer struct {
	out     *bytes.Buffer
	gob     *gob.Encoder // to out
	structs map[*typeInfo]int
	err     error
}

func writeParts(out *bytes.Buffer, v reflect.Value) error {
	out.WriteByte(partsMarker)
	w := writer{out: out, gob: gob.NewEncoder(out), structs: map[*typeInfo]int{}}
	w.write(v)
	return w.err
}

func (w *writer) tag(t tag)    { w.out.WriteByte(byte(t)) }
func (w *writer) number(n int) { w.out.Write(binary.AppendUvarint(w.out.AvailableBuffer(), uint64(n))) }

func (w *writer) header(t tag, n int) {
	w.tag(t)
	w.number(n)
}

func (w *writer) write(v reflect.Value) {
	pointers := 0
	for ; v.Kind() == reflect.Pointer && !v.IsNil(); pointers++ {
		v = v.Elem()
	}
	switch info, kind := infoOf(v.Type()), v.Kind(); {
	case w.err != nil:
	case kind == reflect.Pointer:
		w.header(tagNil, pointers)
	case kind == reflect.Map && pointers > 0 && v.IsNil() && !info.encodesItself:
		w.tag(tagNilMap)
	case kind == reflect.Interface && v.IsNil():
		w.tag(tagNilInterface)
	case info.flat, kind == reflect.Interface && infoOf(v.Elem().Type()).flat:
		w.writeGob(tagGob, v)
	case kind == reflect.Interface:
		w.writeInterface(v)
	case kind == reflect.Struct:
		w.writeStruct(v, info)
	case kind == reflect.Map:
		w.writeMap(v)
	default:
		w.writeElements(v)
	}
}

// writeGob goes through a pointer, for the sake of interfaces and pointer methods.
func (w *writer) writeGob(t tag, v reflect.Value) {
	if !v.CanAddr() {
		copied := reflect.New(v.Type()).Elem()
		copied.Set(v)
		v = copied
	}
	w.tag(t)
	w.err = w.gob.EncodeValue(v.Addr())
}

func (w *writer) writeElements(v reflect.Value) {
	if v.Kind() == reflect.Slice {
		w.header(tagSlice, v.Len())
	} else {
		w.header(tagArray, v.Len())
	}
	for i := range v.Len() {
		w.write(v.Index(i))
	}
}

func (w *writer) writeMap(v reflect.Value) {
	w.header(tagMap, v.Len())
	for entry := v.MapRange(); entry.Next(); {
		w.write(entry.Key())
		w.write(entry.Value())
	}
}

func (w *writer) writeStruct(v reflect.Value, info *typeInfo) {
	w.writeFieldNames(info)
	for _, f := range info.fields {
		if value := v.Field(f.index); isOmitted(value) {
			w.tag(tagOmitted)
		} else {
			w.write(value)
		}
	}
}

// isOmitted reports whether a field needs no value. As in gob, a method that takes
// a pointer is called even for zero.
func isOmitted(v reflect.Value) bool {
	if v.Kind() == reflect.Pointer {
		return v.IsNil()
	}
	return mayBeOmitted(v) && (!infoOf(v.Type()).encodesItself || isEncoder(v.Type()) && v.IsZero())
}

func (w *writer) writeFieldNames(info *typeInfo) {
	if number, known := w.structs[info]; known {
		w.header(tagStruct, number)
		return
	}
	w.header(tagStruct, len(w.structs))
	w.structs[info] = len(w.structs)
	w.number(len(info.fields))
	for _, f := range info.fields {
		w.number(len(f.name))
		w.out.WriteString(f.name)
	}
}

// writeInterface has gob send a small value of the dynamic type first, since only
// gob knows the names under which types are registered.
func (w *writer) writeInterface(v reflect.Value) {
	dynamic := v.Elem()
	sample := reflect.New(dynamic.Type()).Elem()
	if w.err = fillSample(sample, dynamic, nil); w.err != nil {
		return
	}
	holder := reflect.New(v.Type()).Elem()
	holder.Set(sample)
	w.writeGob(tagInterface, holder)
	w.write(dynamic)
}

// fillSample sets as little of the zero value sample as gob needs to accept it: the
// pointers outside fields, and from model what encodes itself. It takes the types
// that contain sample's, to notice recursion.
func fillSample(sample, model reflect.Value, outer []reflect.Type) error {
	t := sample.Type()
	info := infoOf(t)
	if slices.Contains(outer, t) {
		return fmt.Errorf("an interface cannot hold %v, since gob can encode no value of a type that has an array of pointers to itself", outer[0])
	}
	outer = append(outer, t)
	var err error
	switch {
	case info.encodesItself:
		sample.Set(model)
	case t.Kind() == reflect.Pointer:
		sample.Set(reflect.New(t.Elem()))
		if model.IsNil() {
			model = sample
		}
		err = fillSample(sample.Elem(), model.Elem(), outer)
	case t.Kind() == reflect.Array:
		for i := 0; i < t.Len() && err == nil; i++ {
			err = fillSample(sample.Index(i), model.Index(i), outer)
		}
	case t.Kind() == reflect.Struct:
		for _, f := range info.fields {
			if value := sample.Field(f.index); err == nil && value.Kind() != reflect.Pointer {
				err = fillSample(value, model.Field(f.index), outer)
			}
		}
	}
	return err
}
