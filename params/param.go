package params

import (
	"fmt"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/errs"
)

// Param is a registered parameter whose values have type T. It is safe for
// concurrent use, and reading it neither locks nor allocates.
type Param[T any] struct{ entry entry }

// Name returns the full name, such as "coll_tuned_priority".
func (p *Param[T]) Name() string { return p.entry.name }

// Get returns the session's current value.
func (p *Param[T]) Get() T { return p.In(nil) }

// In returns the value in v, a snapshot of the set that p was registered with.
// A nil v means the current values, here and in Source and IsDefault.
func (p *Param[T]) In(v *Values) T {
	typed, _ := p.entry.in(v).typed.(T) // fails only for a nil interface, which is T's zero
	return typed
}

// Source says where the value in v came from: "default", "file (path:line)",
// "environment", "command line", "API" or "Info".
func (p *Param[T]) Source(v *Values) string { return p.entry.in(v).source }

// IsDefault reports whether nobody set the value in v. A setting that equals
// the default still counts as set.
func (p *Param[T]) IsDefault(v *Values) bool { return p.Source(v) == fromDefault }

// entry is the part of a parameter that does not depend on its Go type.
type entry struct {
	owner    *Registrar
	spec     Spec
	name     string
	index    int // in Set.entries and Values.values
	kind     kind
	fallback value                 // the default
	initial  *value                // as registered
	current  atomic.Pointer[value] // written under Set.mu
}

// value is one immutable value of one parameter.
type value struct {
	typed  any
	shown  string // canonical: equal values are shown alike
	source string
	hash   uint64 // of the name and shown, the same in every process
}

func (e *entry) in(v *Values) *value {
	switch {
	case v == nil:
		return e.current.Load()
	case v.set == e.owner.set && e.index < len(v.values):
		return v.values[e.index]
	default: // registered after the snapshot was taken
		return e.initial
	}
}

func (e *entry) newValue(typed any, shown, source string) value {
	var d xxhash.Digest
	d.ResetWithSeed(xxhash.Sum64String(e.name))
	_, _ = d.WriteString(shown) // never fails
	return value{typed: typed, shown: shown, source: source, hash: d.Sum64()}
}

// accept turns a setting into a value, or says what is wrong with it.
func (e *entry) accept(s setting) (*value, error) {
	if e.spec.Scope == Constant {
		return nil, s.refuse(errs.New(errs.ErrArg, "it is a constant, always %q", e.fallback.shown))
	}
	typed, shown, err := e.kind.parse(s.text)
	if err != nil {
		return nil, s.refuse(err)
	}
	v := e.newValue(typed, shown, s.source)
	return &v, nil
}

// synonyms returns every full name of the parameter except the first.
func (e *entry) synonyms() []string {
	var names []string
	for i, prefix := range e.owner.prefixes {
		if i > 0 && e.spec.Name != "" {
			names = append(names, prefix+e.spec.Name)
		}
		for _, synonym := range e.spec.Synonyms {
			names = append(names, prefix+synonym)
		}
	}
	return names
}

// setting is a name and a value as somebody wrote them. Without a name, it is the
// VAR[=value] of an -x.
type setting struct{ name, text, source string }

func (s setting) String() string {
	return fmt.Sprintf("%s=%.200q (from %s)", s.name, withoutSecret(s.text), s.source)
}

func (s setting) refuse(cause error) error {
	return errs.New(errs.ErrArg, "parameter %s cannot be %.200q (from %s): %w", s.name, withoutSecret(s.text), s.source, cause)
}
