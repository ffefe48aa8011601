// Package mca is what all frameworks have in common: the registry of components,
// the lists that admit them, and the selection by priority on which ranks agree.
// It knows a framework only by its [Descriptor].
package mca

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

// Descriptor says how a framework's components are named and chosen.
type Descriptor struct {
	// Name is the parameter that lists the components, and the prefix of theirs.
	Name string
	// Noun is what one component is, such as "transport".
	Noun string
	// ChosenFor is what a choice is made for, such as "peer".
	ChosenFor string
	// APIVersion is what ompi_info shows for the contract.
	APIVersion string
	// TakesInfo lets an Info override the parameters, the list included.
	TakesInfo bool
	// Agreed makes the ranks of a selection confirm that they choose alike.
	Agreed bool
	// Layered enables every component that makes an offer, and not only the best.
	Layered bool
	// Optional means that a program may never make a choice. A list that names nothing
	// present is then a warning at start-up, and an error only when one is made.
	Optional bool
	// Absent are Open MPI's components that the program lacks. A list that names one was
	// written around their faults and merits, so it admits every component.
	Absent []string
	// WrittenFor, if not nil, returns a setting which shows that the list was written
	// for a part of Open MPI that Mica lacks, or "". Such a list is never an error: it
	// is set aside if it leaves too little.
	WrittenFor func(*params.Set) string
}

// Framework is one rank's components of one kind.
type Framework struct {
	Descriptor
	// Components are sorted by name.
	Components []*Component
	List       *params.Param[List]
	Verbose    *params.Param[int]
	// ListWrittenFor is what WrittenFor returned.
	ListWrittenFor string

	set *params.Set
}

// Component is one rank's instance of a component.
type Component struct {
	Name     string
	Instance Instance
	Naming   Naming
	// Unavailable, if not empty, is why the component is not open. Only start-up sets it.
	Unavailable string

	askedAtStart bool
}

// Naming has the fields of framework.Naming.
type Naming struct {
	Aliases      []string
	IncludedWith []string
	Always       bool
}

func (c *Component) isCalled(name string) bool {
	return name == c.Name || slices.Contains(c.Naming.Aliases, name)
}

// NewFramework registers a framework's own parameters. It has no components yet.
func NewFramework(d Descriptor, set *params.Set) *Framework {
	list := params.Spec{Level: 2, Help: fmt.Sprintf(`Which %ss may be used: "a,b" for only those, "^a,b" for all others, empty for all.`, d.Noun)}
	if d.Agreed {
		// Ranks compare the components that their lists admit, not the text.
		list.Scope = params.Local
	}
	f := &Framework{
		Descriptor: d, set: set,
		List: params.Parsed(set.For(d.Name, ""), list, "", d.parseList),
		Verbose: set.For(d.Name, "base").Verbosity(params.Spec{
			Name: "verbose", Level: 8, Scope: params.Local,
			Help: fmt.Sprintf("From 10, log which %ss are chosen and why; from 60, more detail. -1 silences warnings.", d.Noun),
		}),
	}
	if d.WrittenFor != nil && !f.List.IsDefault(nil) {
		f.ListWrittenFor = d.WrittenFor(set)
	}
	return f
}

// Add appends a component. Call it in order of name.
func (f *Framework) Add(c *Component) {
	c.askedAtStart = f.List.Get().AsksFor(c)
	f.Components = append(f.Components, c)
}

// Component returns the component of that name, or nil.
func (f *Framework) Component(name string) *Component {
	if i := slices.IndexFunc(f.Components, func(c *Component) bool { return c.Name == name }); i >= 0 {
		return f.Components[i]
	}
	return nil
}

// Setting quotes the framework's list in v and its source, for errors.
func (f *Framework) Setting(v *params.Values) string {
	return fmt.Sprintf("%s=%q (from %s)", f.Name, f.List.In(v).text, f.List.Source(v))
}

// Exclusion returns why the list in v does not admit c, or "" if it does.
func (f *Framework) Exclusion(c *Component, v *params.Values) string {
	if f.List.In(v).Admits(c) {
		return ""
	}
	return "it is excluded by " + f.Setting(v)
}

// CheckList warns of an include list that names absent components, and fails if
// it names no other.
func (f *Framework) CheckList(v *params.Values) (warning string, err error) {
	list := f.List.In(v)
	if !list.includes() {
		return "", nil
	}
	var known []string
	absent := slices.Clone(list.names)
	for _, c := range f.Components {
		known = append(known, c.Name)
		absent = slices.DeleteFunc(absent, c.isCalled)
	}
	switch len(absent) {
	case 0:
		return "", nil
	case len(list.names):
		return "", errs.New(errs.ErrArg, "%s names no component that this program has; it has %s", f.Setting(v), strings.Join(known, ", "))
	default:
		return fmt.Sprintf("%s names %s, which this program lacks; it has %s", f.Setting(v), strings.Join(absent, ", "), strings.Join(known, ", ")), nil
	}
}
