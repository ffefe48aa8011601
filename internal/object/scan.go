package object

import (
	"errors"
	"fmt"
	"reflect"
)

// Depths count pointers, maps, slices and interfaces.
const (
	// usualDepth is how deep a scan goes before it looks for cycles, which takes a map.
	usualDepth = 32
	// maxDepth keeps a linked list within Go's limit on a goroutine's stack.
	maxDepth = 1 << 20
)

// Either fault would overflow the stack, which no recover can catch.
var (
	errCyclic  = errors.New("the value contains itself, and gob follows every pointer")
	errTooDeep = fmt.Errorf("the value is nested more than %d deep; send a long list as a slice", maxDepth)
)

// A scanner walks over what gob would encode of a value.
type scanner struct {
	needsParts bool // gob would lose or refuse a pointer, or take quadratic time
	err        error

	depth     int
	ancestors map[reference]bool // of the current value, from usualDepth on
}

// A reference identifies a pointer, map or slice.
type reference struct {
	address uintptr
	length  int
	typ     reflect.Type
}

// scan visits v, which is a struct's field or else a value that gob never omits.
func (s *scanner) scan(v reflect.Value, isField bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			s.needsParts = s.needsParts || !isField
			return
		}
		s.needsParts = s.needsParts || isField && mayBeOmitted(v.Elem())
		s.scanReference(v)
	case reflect.Map, reflect.Slice:
		if v.Len() > 0 && !infoOf(v.Type()).flat {
			s.scanReference(v)
		}
	case reflect.Interface:
		if !v.IsNil() && !infoOf(v.Type()).flat {
			s.scanInterface(v)
		}
	case reflect.Array:
		if !infoOf(v.Type()).flat {
			s.scanElements(v)
		}
	case reflect.Struct:
		if info := infoOf(v.Type()); !info.flat {
			for _, f := range info.fields {
				if !f.flat && s.err == nil {
					s.scan(v.Field(f.index), true)
				}
			}
		}
	}
}

func (s *scanner) scanInterface(v reflect.Value) {
	if s.depth >= maxDepth {
		s.err = errTooDeep
		return
	}
	// Gob copies an interface's bytes once for each interface around it.
	s.needsParts = s.needsParts || s.depth > usualDepth
	s.depth++
	s.scan(v.Elem(), false)
	s.depth--
}

func (s *scanner) scanReference(v reflect.Value) {
	if s.depth++; s.depth > usualDepth {
		if s.err = s.addAncestor(v); s.err != nil {
			return
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		s.scan(v.Elem(), false)
	case reflect.Slice:
		s.scanElements(v)
	default:
		s.scanEntries(v)
	}
	if s.depth--; s.depth >= usualDepth {
		delete(s.ancestors, referenceTo(v))
	}
}

func (s *scanner) addAncestor(v reflect.Value) error {
	switch {
	case s.depth > maxDepth:
		return errTooDeep
	case s.ancestors[referenceTo(v)]:
		return errCyclic
	case s.ancestors == nil:
		s.ancestors = map[reference]bool{}
	}
	s.ancestors[referenceTo(v)] = true
	return nil
}

func referenceTo(v reflect.Value) reference {
	r := reference{address: v.Pointer(), typ: v.Type()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	return r
}

func (s *scanner) scanElements(v reflect.Value) {
	for i := 0; i < v.Len() && s.err == nil; i++ {
		s.scan(v.Index(i), false)
	}
}

func (s *scanner) scanEntries(v reflect.Value) {
	for entry := v.MapRange(); s.err == nil && entry.Next(); {
		if s.scan(entry.Key(), false); s.err == nil {
			s.scan(entry.Value(), false)
		}
	}
}

// mayBeOmitted reports whether gob may leave out a field that is v or points to v.
func mayBeOmitted(v reflect.Value) bool {
	for i := 0; v.Kind() == reflect.Pointer && !v.IsNil() && i < maxPointers; i++ {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Struct, reflect.Array:
		return infoOf(v.Type()).encodesItself && v.IsZero()
	case reflect.Slice:
		return v.Len() == 0
	}
	return v.IsZero()
}
