package dispatch

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/mca"
)

// Level is the table that a module gets on one of its sub-communicators.
type Level struct {
	Component, Name string
	*Table
}

// Levels assembles the levels that t's modules list, for an explanation. It is collective.
func (t *Table) Levels(f *mca.Framework) (levels []Level, err error) {
	assemble := func(sub *comm.Comm, maker string) (*Table, error) {
		return New(t.config, sub, Choice{Framework: f, makers: []string{maker}})
	}
	for _, v := range slices.Backward(t.Verdicts) {
		if v.Declined != "" || v.Module.offered.Levels == nil {
			continue
		}
		view := comm.NewView(t.Comm, v.Name, assemble).Open()
		for _, level := range v.Module.offered.Levels() {
			table, err := view.Assembled(level.Members)
			if err != nil {
				return nil, fmt.Errorf("the level %q of component %s: %w", level.Name, v.Name, err)
			}
			levels = append(levels, Level{v.Name, level.Name, table})
		}
	}
	return levels, nil
}
