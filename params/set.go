package params

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
)

// Set holds the parameters of one session. [Load] makes it, and it is safe for
// concurrent use.
type Set struct {
	// Fixed by Load.
	given   layers
	home    string
	exports []string
	notes   []string // warnings about the files

	overrides      []setting // of the site's override file
	quietOverrides *Param[bool]

	mu       sync.Mutex
	entries  []*entry // append only
	byName   map[string]*entry
	faults   []error
	snapshot atomic.Pointer[Values] // nil when out of date; written under mu
}

// Exports returns, as sorted "VAR=value" entries, the environment that the -x
// words of the files and mca_base_env_list ask for, less what mpirun has set
// already. A bare VAR has its value in Sources.Environ, and is left out if it has none.
func (s *Set) Exports() []string { return slices.Clone(s.exports) }

func (s *Set) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// Unregistered returns the Name, Value and Source of each setting whose name no
// parameter has so far, such as Open MPI's pml. The strongest comes last.
func (s *Set) Unregistered() []Description {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Description
	for i, given := range s.given.settings {
		if deciding, ok := s.given.position(given.name); given.name != "" && ok && deciding == i && s.byName[given.name] == nil {
			all = append(all, Description{Name: given.name, Value: given.text, Source: given.source})
		}
	}
	return all
}

// Check reports what is amiss, once every component has registered. The error
// joins every bad value and faulty registration. Each warning is one line about
// a setting that has no effect, usually a misspelt name; names that only tune
// parts of Open MPI that Mica lacks draw none.
func (s *Set) Check() (warnings []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings = slices.Concat(s.notes, s.overridden())
	for _, name := range s.given.names() {
		if s.byName[name] != nil {
			continue
		}
		given, _ := s.given.strongest(name)
		if s.openMPIOnly(name) {
			if instead := given.unsupported(); instead != "" {
				warnings = append(warnings, fmt.Sprintf("ignoring %v, which only Open MPI obeys: %s", given, instead))
			}
			continue
		}
		// The environment and the files serve other programs too, so a name
		// there must look meant for this one.
		deliberate := given.source == fromAPI || given.source == fromCommandLine
		if deliberate || s.underRegisteredPrefix(name) || s.nearMiss(name) {
			warnings = append(warnings, fmt.Sprintf("ignoring unknown parameter %.200q (from %s); %s", name, given.source, s.advice(name)))
		}
	}
	return warnings, errors.Join(s.faults...)
}

// Change sets a parameter at run time; snapshots taken earlier keep their
// values. It refuses an unknown name, a bad value, and the scopes Readonly and
// Constant.
func (s *Set) Change(name, value string) error {
	e, err := s.find(name)
	if err != nil {
		return err
	}
	change := setting{name, value, fromAPI}
	if e.spec.Scope == Readonly {
		return change.refuse(errors.New("it is read-only, so set it before the session starts"))
	}
	v, err := e.accept(change)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.current.Store(v)
	s.snapshot.Store(nil)
	return nil
}

// Values returns a snapshot of the current values: the same one until something
// is changed or registered.
func (s *Set) Values() *Values {
	if v := s.snapshot.Load(); v != nil {
		return v
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.snapshot.Load(); v != nil {
		return v
	}
	v := &Values{set: s, entries: s.entries, values: make([]*value, len(s.entries))}
	for i, e := range s.entries {
		v.values[i] = e.current.Load()
	}
	s.snapshot.Store(v)
	return v
}

func (s *Set) find(name string) (*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byName[name]; e != nil {
		return e, nil
	}
	if s.openMPIOnly(name) {
		return nil, errs.New(errs.ErrArg, "parameter %.200q belongs to a part of Open MPI that Mica lacks", name)
	}
	return nil, errs.New(errs.ErrArg, "unknown parameter %.200q; %s", name, s.advice(name))
}

func (s *Set) add(e *entry, synonyms []string, faults []error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.index = len(s.entries)
	s.entries = append(s.entries, e)
	s.faults = append(s.faults, faults...)
	s.snapshot.Store(nil)
	for _, name := range append([]string{e.name}, synonyms...) {
		if s.byName[name] != nil {
			s.faults = append(s.faults, errs.New(errs.ErrArg, "parameter %s is registered twice", name))
			continue
		}
		s.byName[name] = e
	}
}
