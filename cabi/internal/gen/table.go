package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A section is the lines under one [title] of a table.
type section struct {
	title string
	lines []string
}

func readTable(path string) (sections []section, err error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		switch line = strings.TrimRight(line, " \n"); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			sections = append(sections, section{title: strings.Trim(line, "[]")})
		case sections == nil:
			return nil, fmt.Errorf("%s: %q stands before any [title]", path, line)
		default:
			last := &sections[len(sections)-1]
			last.lines = append(last.lines, line)
		}
	}
	return sections, err
}

type chapter struct {
	title     string
	functions []function
}

// route is where a function's work is done.
type route string

const (
	unsupported route = ""
	inGo        route = "go"
	inC         route = "c"
	asValue     route = "value"
)

type function struct {
	name, result string // with their MPI_ prefixes
	params       []param
	route        route
	anytime      bool
	expression   string
}

// form is the usual form of a function, or its large-count form.
type form int

const (
	usual form = iota
	large
)

var (
	rowSyntax  = regexp.MustCompile(`^(?:(\w+) )?(\w+)\((.*)\)$`)
	workSyntax = regexp.MustCompile(`^ +(anytime )?(go|c|value) (.+)$`)
)

func parseChapters(sections []section) (chapters []chapter, err error) {
	for _, s := range sections {
		c := chapter{title: s.title}
		for _, line := range s.lines {
			if work := workSyntax.FindStringSubmatch(line); work != nil && c.functions != nil {
				f := &c.functions[len(c.functions)-1]
				f.anytime, f.route, f.expression = work[1] != "", route(work[2]), work[3]
				continue
			}
			f, err := parseRow(line)
			if err != nil {
				return nil, err
			}
			c.functions = append(c.functions, f)
		}
		chapters = append(chapters, c)
	}
	return chapters, nil
}

func parseRow(line string) (function, error) {
	row := rowSyntax.FindStringSubmatch(line)
	if row == nil {
		return function{}, fmt.Errorf("%q is no declaration", line)
	}
	f := function{name: prefixed(row[2]), result: cType(cmp.Or(row[1], "int"))}
	for text := range strings.FieldsFuncSeq(row[3], func(r rune) bool { return r == ',' }) {
		p, err := parseParam(strings.TrimSpace(text))
		if err != nil {
			return f, fmt.Errorf("%s: %w", f.name, err)
		}
		f.params = append(f.params, p)
	}
	return f, nil
}

func prefixed(name string) string {
	if strings.HasPrefix(name, "MPIX_") {
		return name
	}
	return "MPI_" + name
}

var typeName = regexp.MustCompile(`\b[A-Z]\w*`)

// cType restores the prefixes in a type.
func cType(text string) string { return typeName.ReplaceAllString(text, "MPI_$0") }

func (f function) forms() []form {
	if slices.ContainsFunc(f.params, func(p param) bool { return p.declare(usual, "") != p.declare(large, "") }) {
		return []form{usual, large}
	}
	return []form{usual}
}

func (f function) nameIn(in form) string { return f.name + [...]string{usual: "", large: "_c"}[in] }

// declareParams returns the parameter list, with a suffix on each name.
func (f function) declareParams(in form, suffix string) string {
	var list []string
	for _, p := range f.params {
		list = append(list, p.declare(in, suffix))
	}
	return cmp.Or(strings.Join(list, ", "), "void")
}

// mentions reports whether the expression uses a variable.
func (f function) mentions(name string) bool {
	return regexp.MustCompile(`(^|[^\w.>])` + name + `\b`).MatchString(f.expression)
}
