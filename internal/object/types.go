package object

import (
	"encoding"
	"encoding/gob"
	"reflect"
	"slices"
	"sync"
)

// typeInfo is what gob makes of a type.
type typeInfo struct {
	// These say that gob calls a method of the type, and looks no further.
	encodesItself, decodesItself bool
	// flat says that gob meets no pointer or interface within a value, and no
	// recursive type. So it sends the value intact, and cannot meet a cycle.
	flat   bool
	fields []field // of a struct, those that gob sends
}

type field struct {
	name  string
	index int
	flat  bool
}

var typeInfos sync.Map // from reflect.Type to *typeInfo

func infoOf(t reflect.Type) *typeInfo {
	if info, ok := typeInfos.Load(t); ok {
		return info.(*typeInfo)
	}
	info := &typeInfo{encodesItself: encodesItself(t), decodesItself: decodesItself(t), flat: isFlat(t, nil)}
	for _, f := range sentFields(t) {
		info.fields = append(info.fields, field{f.Name, f.Index[0], isFlat(f.Type, nil)})
	}
	typeInfos.Store(t, info)
	return info
}

func isEncoder(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[gob.GobEncoder]()) || t.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}

func encodesItself(t reflect.Type) bool {
	return t.Kind() != reflect.Pointer && (isEncoder(t) || isEncoder(reflect.PointerTo(t)))
}

func decodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[gob.GobDecoder]()) || p.Implements(reflect.TypeFor[encoding.BinaryUnmarshaler]())
}

// isFlat takes the types that contain t, to notice recursion.
func isFlat(t reflect.Type, outer []reflect.Type) bool {
	if encodesItself(t) {
		return true
	}
	if slices.Contains(outer, t) {
		return false
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		return false
	case reflect.Slice, reflect.Array:
		return isFlat(t.Elem(), outer)
	case reflect.Map:
		return isFlat(t.Key(), outer) && isFlat(t.Elem(), outer)
	}
	return !slices.ContainsFunc(sentFields(t), func(f reflect.StructField) bool { return !isFlat(f.Type, outer) })
}

// sentFields returns nil unless t is a struct.
func sentFields(t reflect.Type) (sent []reflect.StructField) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		if base, _ := baseOf(f.Type); f.IsExported() && base.Kind() != reflect.Chan && base.Kind() != reflect.Func {
			sent = append(sent, f)
		}
	}
	return sent
}

// maxPointers ends the loops over a type such as "type P *P", which gob refuses.
const maxPointers = 255

// baseOf returns what t finally points to, and through how many pointers.
func baseOf(t reflect.Type) (base reflect.Type, pointers int) {
	for ; t.Kind() == reflect.Pointer && pointers < maxPointers; pointers++ {
		t = t.Elem()
	}
	return t, pointers
}
