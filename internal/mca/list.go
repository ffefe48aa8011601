package mca

import (
	"errors"
	"slices"
	"strings"
)

// List is the value of a framework's own parameter: "a,b" admits only those
// components, "^a,b" all but those, and "" all.
type List struct {
	exclude bool
	names   []string
	text    string
}

func (d Descriptor) parseList(text string) (List, error) {
	for name := range strings.SplitSeq(strings.ToLower(text), ",") {
		if slices.Contains(d.Absent, strings.Trim(name, "^ \t")) {
			return List{text: text}, nil
		}
	}
	return parseList(text)
}

func parseList(text string) (List, error) {
	names, exclude := strings.CutPrefix(strings.TrimSpace(strings.ToLower(text)), "^")
	if strings.Contains(names, "^") {
		return List{}, errors.New(`"^" may only come first: write "a,b" to use only those components, or "^a,b" to use all others`)
	}
	list := List{exclude: exclude, text: text}
	for name := range strings.SplitSeq(names, ",") {
		if name = strings.TrimSpace(name); name != "" {
			list.names = append(list.names, name)
		}
	}
	return list, nil
}

func (l List) includes() bool { return !l.exclude && len(l.names) > 0 }

func (l List) mentions(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(l.names, name) })
}

// AsksFor reports whether l is an include list that names c.
func (l List) AsksFor(c *Component) bool {
	return l.includes() && slices.ContainsFunc(l.names, c.isCalled)
}

// Admits reports whether l lets c be used.
func (l List) Admits(c *Component) bool {
	switch {
	case c.Naming.Always:
		return true
	case l.includes():
		return slices.ContainsFunc(l.names, c.isCalled) || l.mentions(c.Naming.IncludedWith)
	default:
		return !slices.ContainsFunc(l.names, c.isCalled)
	}
}
