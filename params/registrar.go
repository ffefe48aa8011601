package params

import (
	"strconv"
	"time"

	"github.com/mica-mpi/mica/errs"
)

// Registrar declares the parameters of one component or framework. A component
// uses it only during its RegisterParams.
//
// Registration never fails: a parameter given a bad value reads as its default,
// and [Set.Check] reports that and any mistake in the declaration itself.
type Registrar struct {
	set       *Set
	framework string
	component string
	prefixes  []string // the component's own first, then its aliases'
}

// For returns the registrar of the names that begin framework_component_, or
// framework_ if component is empty. Each alias is another name for the
// component, and gives each of its parameters a synonym.
func (s *Set) For(framework, component string, aliases ...string) *Registrar {
	r := &Registrar{set: s, framework: framework, component: component}
	for _, name := range append([]string{component}, aliases...) {
		if name != "" {
			name += "_"
		}
		r.prefixes = append(r.prefixes, framework+"_"+name)
	}
	if component == "" {
		r.component = "base"
	}
	return r
}

// Int registers an integer from least to most inclusive; pass math.MinInt or
// math.MaxInt for no bound. It accepts decimal, 0x hexadecimal and leading-0
// octal, with an optional suffix k, m or g for powers of 1024.
func (r *Registrar) Int(spec Spec, def, least, most int) *Param[int] {
	return register[int](r, spec, integerKind{"int", least, most}, strconv.Itoa(def))
}

// Size registers a number of bytes. It is like Int, but never negative.
func (r *Registrar) Size(spec Spec, def, least, most int) *Param[int] {
	return register[int](r, spec, integerKind{"size_t", max(least, 0), most}, strconv.Itoa(def))
}

// Bool registers a switch. It accepts an integer, or true, yes, on, enabled and
// their opposites in any letter case.
func (r *Registrar) Bool(spec Spec, def bool) *Param[bool] {
	return register[bool](r, spec, boolKind{}, strconv.FormatBool(def))
}

// String registers free text, in which a leading ~/ is the home directory.
func (r *Registrar) String(spec Spec, def string) *Param[string] {
	return Parsed(r, spec, def, func(text string) (string, error) { return text, nil })
}

// Duration registers a time that is not negative. It accepts the forms of
// [time.ParseDuration], such as "30s", or a bare number of seconds.
func (r *Registrar) Duration(spec Spec, def time.Duration) *Param[time.Duration] {
	return register[time.Duration](r, spec, durationKind{}, def.String())
}

// Enum registers a choice in which names[i] has the number i; an empty name
// leaves its number out. It accepts a number, or a name in any letter case.
// The registrar keeps names, which must not change afterwards.
func (r *Registrar) Enum(spec Spec, def int, names ...string) *Param[int] {
	return register[int](r, spec, enumKind(names), strconv.Itoa(def))
}

// Verbosity registers a level of logging, 0 by default. It accepts any integer,
// or none (-1), error (0), component (10), warn (20), info (40), trace (60),
// debug (80) or max (100).
func (r *Registrar) Verbosity(spec Spec) *Param[int] {
	return register[int](r, spec, verbosityKind{}, "0")
}

// Parsed registers a string that parse turns into a T, after a leading ~/ is
// expanded. An error from parse makes the text a bad value, and should say what
// would have been legal. Parse runs once for def and once each time that the
// parameter is set, on any goroutine; all readers share its result.
func Parsed[T any](r *Registrar, spec Spec, def string, parse func(string) (T, error)) *Param[T] {
	return register[T](r, spec, textKind[T]{r.set.home, parse}, def)
}

func register[T any](r *Registrar, spec Spec, k kind, def string) *Param[T] {
	p := &Param[T]{entry{owner: r, spec: spec, name: r.framework, kind: k}}
	e := &p.entry
	if spec.Name != "" {
		e.name = r.prefixes[0] + spec.Name
	}
	if spec.Level == 0 {
		e.spec.Level = maxLevel
	}
	synonyms := e.synonyms()
	var faults []error
	if err := e.checkSpec(synonyms); err != nil {
		faults = append(faults, err)
	}

	typed, shown, err := k.parse(def)
	if err != nil {
		faults = append(faults, setting{e.name, def, fromDefault}.refuse(err))
	}
	e.fallback = e.newValue(typed, shown, fromDefault)
	e.initial = &e.fallback
	if s, ok := r.set.given.strongest(e.name, synonyms...); ok {
		if v, err := e.accept(s); err != nil {
			faults = append(faults, err)
		} else {
			e.initial = v
		}
	}
	e.current.Store(e.initial)
	r.set.add(e, synonyms, faults)
	return p
}

func (e *entry) checkSpec(synonyms []string) error {
	switch {
	case e.spec.Level < 1 || e.spec.Level > maxLevel:
		return errs.New(errs.ErrArg, "parameter %s is registered with level %d, outside 1 to %d", e.name, e.spec.Level, maxLevel)
	case !e.spec.Scope.valid():
		return errs.New(errs.ErrArg, "parameter %s is registered with %v, which is none of %v", e.name, e.spec.Scope, scopeNames)
	}
	for _, name := range append([]string{e.name}, synonyms...) {
		if !wellFormed(name) {
			return errs.New(errs.ErrArg, "cannot register parameter %q: a name is letters and digits joined by underscores", name)
		}
	}
	return nil
}

// wellFormed reports whether name can be set from a shell, as OMPI_MCA_name.
func wellFormed(name string) bool {
	for _, c := range []byte(name) {
		if c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && name[0] != '_' && name[len(name)-1] != '_'
}
