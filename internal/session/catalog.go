package session

import (
	"errors"
	"slices"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/params"
)

// Catalog is one rank's components, not yet opened, and its parameters. That is all
// that ompi_info needs, and the first step of a session.
type Catalog struct {
	Params    *params.Set
	Core      Core
	Reporting Reporting
	// Frameworks are in the order of their descriptors.
	Frameworks []*mca.Framework
	// Warnings are about settings that have no effect, one line each.
	Warnings []string
}

// Load reads the parameters and makes the components. Even with an error it returns a
// catalog, whose core parameters are good for reaching the launcher and reporting that error.
func Load(options Options) (*Catalog, error) {
	set, loadErr := params.Load(options.Sources)
	if loadErr != nil {
		set, _ = params.Load(params.Sources{API: []params.Setting{{Name: "mca_base_param_files", Value: "none"}}}) // reads nothing
	}
	c := &Catalog{Params: set, Core: registerCore(set), Reporting: registerReporting(set)}
	entries, listErr := mca.Registered(options.Components)
	for _, d := range options.Descriptors() {
		c.addFramework(d.Descriptor, entries)
	}

	var checkErr error
	c.Warnings, checkErr = set.Check()
	if err := errors.Join(loadErr, listErr, checkErr); err != nil {
		return c, err
	}
	c.Warnings = append(c.Warnings, c.Reporting.warnings()...)
	for _, f := range c.Frameworks {
		if f.ListWrittenFor != "" {
			continue // judged once it is known whether the list suffices
		}
		warning, err := f.CheckList(nil)
		if err != nil && !f.Optional {
			return c, err
		} else if err != nil {
			warning = err.Error()
		}
		if warning != "" {
			c.Warnings = append(c.Warnings, warning)
		}
	}
	return c, nil
}

// Framework returns the framework of that name, or nil.
func (c *Catalog) Framework(name string) *mca.Framework {
	for _, f := range c.Frameworks {
		if f.Name == name {
			return f
		}
	}
	return nil
}

func (c *Catalog) addFramework(d mca.Descriptor, entries []mca.Entry) {
	d.Absent = slices.DeleteFunc(slices.Clone(d.Absent), func(name string) bool {
		return slices.ContainsFunc(entries, func(e mca.Entry) bool { return e.Framework == d.Name && e.Name == name })
	})
	f := mca.NewFramework(d, c.Params)
	for _, e := range entries {
		if e.Framework != d.Name {
			continue
		}
		component := &mca.Component{Name: e.Name, Instance: e.New()}
		if named, ok := component.Instance.(framework.Named); ok {
			component.Naming = mca.Naming(named.Naming())
		}
		if configurable, ok := component.Instance.(framework.Configurable); ok {
			configurable.RegisterParams(c.Params.For(d.Name, e.Name, component.Naming.Aliases...))
		}
		f.Add(component)
	}
	c.Frameworks = append(c.Frameworks, f)
}
