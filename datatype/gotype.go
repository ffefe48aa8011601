package datatype

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/typesig"
)

// For returns the Type of the Go type T: all of its bytes, padding included.
// T must hold no pointers, which rules out strings, slices, maps, channels,
// functions and interfaces too. Each call for one T gives the same *Type.
func For[T any]() *Type {
	if t := quickly((*T)(nil)); t != nil {
		return t
	}
	return lookUp((*T)(nil))
}

const quickBits = 10

var (
	goTypes sync.Map // from reflect.Type to *Type
	// quick holds, for each hash, the first Go type seen with it. The rare
	// loser of a slot is found in goTypes.
	quick [1 << quickBits]atomic.Pointer[Type]

	byteType = For[byte]()
)

// quickSlot returns the key and the slot of what nilPointer would point to.
func quickSlot(nilPointer any) (uintptr, *atomic.Pointer[Type]) {
	// The first word of an interface is the address of its type's descriptor,
	// which is static. It serves only as a key.
	key := *(*uintptr)(unsafe.Pointer(&nilPointer))
	return key, &quick[uint64(key)*0x9e3779b97f4a7c15>>(64-quickBits)]
}

// quickly returns the Type of what nilPointer would point to, or nil if that
// takes a lookUp. It is small enough to inline.
func quickly(nilPointer any) *Type {
	key, slot := quickSlot(nilPointer)
	if t := slot.Load(); t != nil && t.goType == key {
		return t
	}
	return nil
}

func lookUp(nilPointer any) *Type {
	goType := reflect.TypeOf(nilPointer).Elem()
	found, ok := goTypes.Load(goType)
	if !ok {
		key, slot := quickSlot(nilPointer)
		t := describe(goType)
		t.goType = key
		found, _ = goTypes.LoadOrStore(goType, t)
		slot.CompareAndSwap(nil, found.(*Type))
	}
	return found.(*Type)
}

func describe(goType reflect.Type) *Type {
	content, pointer := inspect(goType)
	if pointer != nil {
		return invalid(errs.ErrType, "type %v holds pointers (in a %v); "+
			"use numbers, booleans, and arrays or structs of them, or send it as an object", goType, pointer.Kind())
	}
	whole := interval{0, int(goType.Size())}
	t := &Type{
		size: whole.high, bounds: whole, data: whole, alignment: goType.Align(),
		layout: run(whole.high), name: goType.String(),
	}
	*t.content() = content
	return t.seal()
}

// inspect returns what the bytes of t hold, or else a part of t that is a pointer.
func inspect(t reflect.Type) (content typesig.Content, pointer reflect.Type) {
	switch kind := typesig.KindOf(t); {
	case kind != typesig.None:
		content.Kind, content.Sequence = kind, typesig.Uniform(kind, kind.Bytes())
	case t.Size() == 0:
		return content, nil
	case t.Kind() == reflect.Array:
		content, pointer = inspect(t.Elem())
		content.Sequence = typesig.Concat([]typesig.Repetition{{Of: content.Sequence, Count: t.Len()}})
	case t.Kind() == reflect.Struct:
		content, pointer = inspectStruct(t)
	default:
		pointer = t
	}
	content.Units = append(slices.Clip(content.Units), t)
	return content, pointer
}

func inspectStruct(t reflect.Type) (content typesig.Content, pointer reflect.Type) {
	var parts []typesig.Repetition
	end := uintptr(0)
	padTo := func(offset uintptr) {
		if offset > end {
			content = content.Join(typesig.Content{Kind: typesig.Uint8})
			parts = append(parts, typesig.Repetition{Of: typesig.Uniform(typesig.Uint8, int(offset-end)), Count: 1})
		}
	}
	for field := range t.Fields() {
		fieldContent, pointer := inspect(field.Type)
		if pointer != nil {
			return content, pointer
		}
		padTo(field.Offset)
		content = content.Join(fieldContent)
		parts = append(parts, typesig.Repetition{Of: fieldContent.Sequence, Count: 1})
		end = field.Offset + field.Type.Size()
	}
	padTo(t.Size())
	if kind := locKind(t); kind != typesig.None {
		content.LocKind = kind
	}
	content.Sequence = typesig.Concat(parts)
	return content, nil
}

// locKind returns the kind of Value if the struct t has the fields of a
// reduce.Loc with an ordered value, and otherwise None.
func locKind(t reflect.Type) typesig.Kind {
	if t.NumField() != 2 {
		return typesig.None
	}
	value, index := t.Field(0), t.Field(1)
	kind := typesig.KindOf(value.Type)
	if value.Name != "Value" || !kind.Ordered() || index.Name != "Index" || index.Type.Kind() != reflect.Int {
		return typesig.None
	}
	return kind
}
