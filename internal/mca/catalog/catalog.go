// Package catalog makes one rank's components and registers every parameter.
// That is all that ompi_info needs, and the first step of a session.
package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca/registry"
	"github.com/mica-mpi/mica/params"
)

// Catalog is one rank's components, not yet opened, and its parameters.
type Catalog struct {
	Params    *params.Set
	Core      Core
	Reporting Reporting
	Btl, Coll *Framework
	// Warnings are about settings that have no effect, one line each.
	Warnings []string
}

// Framework is the components of one kind, sorted by name.
type Framework struct {
	Name       string
	Components []*Component
	List       *params.Param[List]
	Verbose    *params.Param[int]
}

// Component is an instance of a component.
type Component struct {
	Name     string
	Instance registry.Instance

	naming framework.Naming
	names  []string // Name and its aliases
}

// Load reads the parameters, and makes the registered components and the extra
// ones. Even with an error it returns a catalog, whose core parameters are good
// for reaching the launcher and reporting that error.
func Load(sources params.Sources, extra []registry.Entry) (*Catalog, error) {
	set, loadErr := params.Load(sources)
	if loadErr != nil {
		set, _ = params.Load(params.Sources{API: []params.Setting{{Name: "mca_base_param_files", Value: "none"}}}) // reads nothing
	}
	c := &Catalog{Params: set, Core: registerCore(set), Reporting: registerReporting(set)}
	entries, listErr := registry.List(extra)
	c.Btl = c.addFramework("btl", "transports", entries)
	c.Coll = c.addFramework("coll", "collective components", entries)

	var checkErr error
	c.Warnings, checkErr = set.Check()
	if err := errors.Join(loadErr, listErr, checkErr); err != nil {
		return c, err
	}
	c.Warnings = append(c.Warnings, c.Reporting.warnings()...)
	for _, f := range c.Frameworks() {
		warning, err := f.CheckList(nil)
		if err != nil {
			return c, err
		}
		if warning != "" {
			c.Warnings = append(c.Warnings, warning)
		}
	}
	return c, nil
}

// Frameworks returns both frameworks, in the order in which they are opened.
func (c *Catalog) Frameworks() []*Framework { return []*Framework{c.Btl, c.Coll} }

func (c *Catalog) addFramework(name, what string, entries []registry.Entry) *Framework {
	f := &Framework{Name: name}
	list := params.Spec{Level: 2, Help: fmt.Sprintf(`Which %s may be used: "a,b" for only those, "^a,b" for all others, empty for all.`, what)}
	if name == "coll" {
		// Ranks compare the components that their lists admit, not the text.
		list.Scope = params.Local
	}
	f.List = params.Parsed(c.Params.For(name, ""), list, "", parseList)
	f.Verbose = c.Params.For(name, "base").Verbosity(params.Spec{
		Name: "verbose", Level: 8, Scope: params.Local,
		Help: fmt.Sprintf("From 10, log which %s are chosen and why; from 60, more detail. -1 silences warnings.", what),
	})
	for _, e := range entries {
		if e.Framework != name {
			continue
		}
		component := &Component{Name: e.Name, Instance: e.New()}
		if named, ok := component.Instance.(framework.Named); ok {
			component.naming = named.Naming()
		}
		component.names = append([]string{e.Name}, component.naming.Aliases...)
		if configurable, ok := component.Instance.(framework.Configurable); ok {
			configurable.RegisterParams(c.Params.For(name, e.Name, component.naming.Aliases...))
		}
		f.Components = append(f.Components, component)
	}
	return f
}

// Setting quotes the framework's list in v and its source, for errors.
func (f *Framework) Setting(v *params.Values) string {
	return fmt.Sprintf("%s=%q (from %s)", f.Name, f.List.In(v).text, f.List.Source(v))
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
		absent = slices.DeleteFunc(absent, func(name string) bool { return slices.Contains(c.names, name) })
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
