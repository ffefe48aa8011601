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

	mu       sync.Mutex
	entries  []*entry // append only
	byName   map[string]*entry
	faults   []error
	snapshot atomic.Pointer[Values] // nil when out of date; written under mu
}

// Exports returns, as sorted "VAR=value" entries, the environment that the -x
// words of the files ask for. A bare -x VAR has its value in Sources.Environ,
// and is left out if it has none.
func (s *Set) Exports() []string { return slices.Clone(s.exports) }

// Check reports what is amiss, once every component has registered. The error
// joins every bad value and faulty registration. Each warning is one line about
// a setting that has no effect, usually a misspelt name; names that belong to
// parts of Open MPI that Mica lacks draw none.
func (s *Set) Check() (warnings []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings = slices.Clone(s.notes)
	for _, name := range s.given.names() {
		if s.byName[name] != nil || s.openMPIOnly(name) {
			continue
		}
		given, _ := s.given.strongest(name)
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
