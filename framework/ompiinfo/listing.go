package ompiinfo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/params"
)

// baseComponent owns the parameters of a framework itself.
const baseComponent = "base"

// listing is the components and parameters that a request picks.
type listing struct {
	Version    string      `json:"version"`
	Components []component `json:"components"`
	// Parameters are sorted by framework, and then by component with base first.
	Parameters []parameter `json:"parameters"`

	// Facts are those of askedFacts, by their parsable keys.
	Facts map[string]string `json:"facts,omitempty"`

	facts []fact // the lines before the components
}

type component struct {
	Framework string   `json:"framework"`
	Name      string   `json:"name"`
	Aliases   []string `json:"aliases,omitempty"`

	apiVersion string
	excluded   bool // by its framework's list
}

type parameter struct {
	Name        string       `json:"name"`
	Framework   string       `json:"framework"`
	Component   string       `json:"component"`
	Value       string       `json:"value"`
	Source      string       `json:"source"`
	Default     string       `json:"default"`
	Type        string       `json:"type"`
	Level       int          `json:"level"`
	Scope       string       `json:"scope"`
	Settable    bool         `json:"settable"`
	Help        string       `json:"help"`
	Enumerators []enumerator `json:"enumerators,omitempty"`
	Synonyms    []string     `json:"synonyms,omitempty"`
}

type enumerator struct {
	Value int    `json:"value"`
	Name  string `json:"name"`
}

func newParameter(d params.Description) parameter {
	p := parameter{
		Name: d.Name, Framework: d.Framework, Component: d.Component, Value: d.Value, Source: d.Source, Default: d.Default,
		Type: d.Type, Level: d.Level, Scope: d.Scope.String(), Settable: d.Settable, Help: d.Help, Synonyms: d.Synonyms,
	}
	for _, e := range d.Enumerators {
		p.Enumerators = append(p.Enumerators, enumerator(e))
	}
	return p
}

func (p pick) matches(c component) bool {
	return (p.framework == everything || p.framework == c.Framework) &&
		(p.component == everything || p.component == c.Name || slices.Contains(c.Aliases, p.component))
}

// newListing also returns a warning for each component that is asked for and not found.
func newListing(c *session.Catalog, req *request) (l listing, warnings []string, err error) {
	described := c.Params.Values().Describe()
	owners := ownersOf(c, described)
	for _, p := range req.picks {
		if !slices.ContainsFunc(owners, pick{p.framework, everything}.matches) {
			known := distinct(owners, pick{everything, everything}, func(c component) string { return c.Framework })
			return l, nil, fmt.Errorf("there is no framework %q; there are %s", p.framework, known)
		}
		if !slices.ContainsFunc(owners, p.matches) {
			known := distinct(owners, pick{p.framework, everything}, func(c component) string { return c.Name })
			warnings = append(warnings, fmt.Sprintf("there is no component %q in %s; there are %s", p.component, p.framework, known))
		}
	}

	l = listing{Version: mca.Version, Components: []component{}, Parameters: []parameter{}}
	if req.overview {
		l.facts = overviewFacts()
	}
	for _, owner := range owners {
		picked := slices.ContainsFunc(req.picks, func(p pick) bool { return p.matches(owner) })
		if owner.Name != baseComponent && (picked || req.overview) {
			l.Components = append(l.Components, owner)
		}
		if req.selectedOnly && owner.excluded {
			continue
		}
		for _, d := range described {
			if picked && d.Framework == owner.Framework && d.Component == owner.Name && d.Level <= req.level && cmp.Or(req.typeName, d.Type) == d.Type {
				l.Parameters = append(l.Parameters, newParameter(d))
			}
		}
	}
	return l, warnings, nil
}

func (l *listing) addFacts(facts []fact) {
	l.Facts = map[string]string{}
	for _, f := range facts {
		l.Facts[f.key] = f.text
		if !slices.Contains(l.facts, f) {
			l.facts = append(l.facts, f)
		}
	}
}

// ownersOf returns each framework's base and then its components.
func ownersOf(c *session.Catalog, described []params.Description) (owners []component) {
	for _, d := range described {
		if !slices.ContainsFunc(owners, pick{d.Framework, baseComponent}.matches) {
			owners = append(owners, component{Framework: d.Framework, Name: baseComponent})
		}
	}
	for _, f := range c.Frameworks {
		for _, member := range f.Components {
			owners = append(owners, component{f.Name, member.Name, member.Naming.Aliases, f.APIVersion, !f.List.Get().Admits(member)})
		}
	}
	slices.SortStableFunc(owners, func(a, b component) int { return cmp.Compare(a.Framework, b.Framework) })
	return owners
}

// distinct lists a field of the owners that p matches.
func distinct(owners []component, p pick, field func(component) string) string {
	var values []string
	for _, owner := range owners {
		if p.matches(owner) {
			values = append(values, field(owner))
		}
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ", ")
}
