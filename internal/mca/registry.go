package mca

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/errs"
)

// Instance is a component of any framework. Each framework asserts its own
// interface, which its Register function has already had the compiler check.
type Instance any

// Entry is how to make one component.
type Entry struct {
	Framework, Name string
	New             func() Instance
}

// linked is the registry, and the only state that the ranks of a process share.
var linked struct {
	sync.Mutex
	entries []Entry
}

// Register adds a component for every session. Faults are reported by Registered,
// since init functions have nobody to return an error to.
func Register(e Entry) {
	linked.Lock()
	defer linked.Unlock()
	linked.entries = append(linked.entries, e)
}

var legalName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// Registered returns the registered components and the extra ones, sorted by
// framework and name. Beside the first fault it returns the sound ones, through
// which the process can still join its job and report the fault.
func Registered(extra []Entry) (sound []Entry, fault error) {
	linked.Lock()
	entries := slices.Concat(linked.entries, extra)
	linked.Unlock()

	slices.SortStableFunc(entries, compare)
	for i, e := range entries {
		var err error
		switch {
		case !legalName.MatchString(e.Name) || e.Name == "base":
			err = errs.New(errs.ErrArg, "%s component name %q must be lower-case letters, digits and underscores, and not \"base\"", e.Framework, e.Name)
		case e.New == nil:
			err = errs.New(errs.ErrArg, "%s component %q has a nil factory", e.Framework, e.Name)
		case i > 0 && compare(entries[i-1], e) == 0:
			err = errs.New(errs.ErrArg, "%s component %q is registered twice; give one of them another name", e.Framework, e.Name)
		default:
			sound = append(sound, e)
		}
		fault = cmp.Or(fault, err)
	}
	return sound, fault
}

func compare(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Framework, b.Framework), cmp.Compare(a.Name, b.Name))
}

// Factory adapts a framework's typed factory, keeping nil as nil.
func Factory[C any](factory func() C) func() Instance {
	if factory == nil {
		return nil
	}
	return func() Instance { return factory() }
}
