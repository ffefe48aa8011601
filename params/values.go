package params

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
)

// Values is an immutable snapshot of a set's values, and so safe for concurrent
// use. Read it with [Param.In].
type Values struct {
	set     *Set
	entries []*entry
	values  []*value // parallel to entries
	digests atomic.Pointer[digest]
}

// digest is a link in a snapshot's list of the digests worked out so far.
type digest struct {
	framework string
	sum       uint64
	next      *digest
}

// With is [Values.Override] for a communicator's or persistent request's Info,
// which sets coll parameters.
func (v *Values) With(info map[string]string) (*Values, error) { return v.Override("coll", info) }

// Override returns v overridden by an Info, or v itself if that sets nothing. Only
// framework's parameters may be set, read-only ones included. A bad value, a
// misspelt or unknown name in the framework, or a parameter of another is an error.
// Keys meant for other MPI libraries, such as mpi_assert_no_any_tag, are ignored.
func (v *Values) Override(framework string, info map[string]string) (*Values, error) {
	if len(info) == 0 {
		return v, nil
	}
	result := v
	keyOf := make(map[*entry]string)
	for _, key := range slices.Sorted(maps.Keys(info)) { // every rank reports the same fault
		e, err := v.set.findInfoKey(framework, key)
		if err != nil {
			return nil, err
		}
		if e == nil {
			continue
		}
		given, err := e.accept(setting{key, info[key], fromInfo})
		if err != nil {
			return nil, err
		}
		if result == v {
			result = v.clone()
		}
		if other, ok := keyOf[e]; ok && e.in(result).shown != given.shown {
			return nil, errs.New(errs.ErrArg, "Info keys %s and %s are one parameter, but have different values", other, key)
		}
		keyOf[e] = key
		result.values[e.index] = given
	}
	return result, nil
}

// clone copies v, with room for parameters registered since it was taken.
func (v *Values) clone() *Values {
	entries := v.set.Values().entries
	values := make([]*value, len(entries))
	for i := copy(values, v.values); i < len(values); i++ {
		values[i] = entries[i].initial
	}
	return &Values{set: v.set, entries: entries, values: values}
}

// findInfoKey returns the parameter that key overrides, or nil for a foreign key.
func (s *Set) findInfoKey(framework, key string) (*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.byName[key]
	switch {
	case e != nil && e.owner.framework == framework:
		return e, nil
	case e != nil && e.owner.framework == "osc": // so that one Info serves a communicator and its windows
		return nil, nil
	case e != nil:
		return nil, errs.New(errs.ErrArg, "parameter %s cannot be set by Info, which takes only %s parameters; set it for the whole session", key, framework)
	case s.openMPIOnly(key):
		return nil, nil
	case strings.HasPrefix(normalize(key), framework+"_") || s.nearMiss(key) && !s.nearOtherList(framework, key):
		return nil, errs.New(errs.ErrArg, "unknown parameter %.200q (from Info); %s", key, s.advice(key))
	}
	return nil, nil
}

// Digest hashes the names and values of framework's parameters, except those of
// scope Local. It is the same in any process whose [Description] values are,
// whatever their spelling, source or order of registration.
func (v *Values) Digest(framework string) uint64 {
	known := v.digests.Load()
	for d := known; d != nil; d = d.next {
		if d.framework == framework {
			return d.sum
		}
	}
	var sum uint64
	for i, e := range v.entries {
		if e.owner.framework == framework && e.spec.Scope != Local {
			sum += v.values[i].hash
		}
	}
	v.digests.Store(&digest{framework, sum, known}) // a race costs only a second sum
	return sum
}

// Description is all that is known of a parameter in a snapshot.
type Description struct {
	Name        string
	Framework   string
	Component   string // "base" for a framework's own parameters
	Type        string // "int", "size_t", "bool", "string" or "duration"
	Help        string
	Level       int // 1 to 9
	Scope       Scope
	Synonyms    []string     // full names
	Algorithms  []string     // as in [Spec]
	Enumerators []Enumerator // of an enum, a bool or a verbosity
	Default     string       // spelt as Value is
	Value       string       // canonical: an integer in decimal, an enum by name
	Source      string       // as [Param.Source] gives it
	Settable    bool         // by [Set.Change]
}

// Describe lists every parameter, sorted by name. The caller owns the result. A value that
// assigns MICA_JOB_SECRET is cut short there.
func (v *Values) Describe() []Description {
	all := make([]Description, len(v.entries))
	for i, e := range v.entries {
		d := Description{
			Name:       e.name,
			Framework:  e.owner.framework,
			Component:  e.owner.component,
			Help:       e.spec.Help,
			Level:      e.spec.Level,
			Scope:      e.spec.Scope,
			Synonyms:   e.synonyms(),
			Algorithms: slices.Clone(e.spec.Algorithms),
			Default:    e.fallback.shown,
			Value:      withoutSecret(v.values[i].shown),
			Source:     v.values[i].source,
			Settable:   e.spec.Scope.settable(),
		}
		if e.spec.Name == "" {
			d.Component = "base"
		}
		d.Type, d.Enumerators = e.kind.describe()
		all[i] = d
	}
	slices.SortFunc(all, func(a, b Description) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
