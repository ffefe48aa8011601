package main

import (
	"fmt"
	"go/types"
	"strings"
)

// leakedTypes lists the internal types that a user of the public packages can
// reach. apidiff compares those by name alone, so it would miss a lost method.
// A type defined on an internal one is no leak: its fields are compared as its own.
func leakedTypes(public []*types.Package) []string {
	w := leakWalker{seen: map[types.Type]bool{}}
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			w.origin = p.Path() + "." + name
			w.member(p.Scope().Lookup(name))
		}
	}
	return w.leaks
}

type leakWalker struct {
	origin string
	seen   map[types.Type]bool
	leaks  []string
}

func (w *leakWalker) member(o types.Object) {
	if field, ok := o.(*types.Var); o.Exported() {
		w.walk(o.Type())
	} else if ok && field.Embedded() {
		w.walk(o.Type().Underlying()) // for the fields that it promotes
	}
}

func (w *leakWalker) walk(t types.Type) {
	if t = types.Unalias(t); w.seen[t] {
		return
	}
	w.seen[t] = true
	switch t := t.(type) {
	case *types.Named:
		if p := t.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), modulePath) && isInternal(p.Path()) {
			w.leaks = append(w.leaks, fmt.Sprintf("%s exposes %s", w.origin, t))
			return
		}
		for argument := range t.TypeArgs().Types() {
			w.walk(argument)
		}
		for method := range types.NewMethodSet(types.NewPointer(t.Origin())).Methods() {
			w.member(method.Obj())
		}
		w.walk(t.Underlying())
	case *types.Struct:
		for field := range t.Fields() {
			w.member(field)
		}
	case *types.Interface:
		for method := range t.Methods() {
			w.member(method)
		}
	case *types.Signature:
		w.walk(t.Params())
		w.walk(t.Results())
	case *types.Tuple:
		for v := range t.Variables() {
			w.walk(v.Type())
		}
	case *types.Map:
		w.walk(t.Key())
		w.walk(t.Elem())
	case interface{ Elem() types.Type }:
		w.walk(t.Elem())
	}
}
