package params

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/params/internal/paramfile"
)

// kind is a parameter's type: the texts that it accepts.
type kind interface {
	// parse returns the value and its canonical spelling, or what is allowed.
	parse(text string) (typed any, shown string, err error)
	describe() (typeName string, enumerators []Enumerator)
}

// Enumerator is one named value of a parameter.
type Enumerator struct {
	Value int
	Name  string
}

// fold removes what carries no meaning in any value but free text.
func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

type integerKind struct {
	typeName string
	min, max int
}

func (k integerKind) describe() (string, []Enumerator) { return k.typeName, nil }

func (k integerKind) parse(text string) (any, string, error) {
	n, ok := paramfile.ParseInteger(text)
	switch {
	case !ok:
		return nil, "", fmt.Errorf("want %s: decimal, 0x hexadecimal or leading-0 octal, with an optional k, m or g", k.allowed())
	case n < k.min || n > k.max:
		return nil, "", fmt.Errorf("want %s", k.allowed())
	}
	return n, strconv.Itoa(n), nil
}

func (k integerKind) allowed() string {
	switch {
	case k.min == math.MinInt && k.max == math.MaxInt:
		return "a 64-bit integer"
	case k.max == math.MaxInt:
		return fmt.Sprintf("a 64-bit integer of at least %d", k.min)
	case k.min == math.MinInt:
		return fmt.Sprintf("a 64-bit integer of at most %d", k.max)
	}
	return fmt.Sprintf("an integer from %d to %d", k.min, k.max)
}

type boolKind struct{}

func (boolKind) describe() (string, []Enumerator) {
	return "bool", []Enumerator{{0, "false"}, {1, "true"}}
}

func (boolKind) parse(text string) (any, string, error) {
	switch fold(text) {
	case "t", "true", "enabled", "yes", "y", "on":
		return true, "true", nil
	case "f", "false", "disabled", "no", "n", "off":
		return false, "false", nil
	}
	if n, ok := paramfile.ParseInteger(text); ok {
		return n != 0, strconv.FormatBool(n != 0), nil
	}
	return nil, "", errors.New("want true, yes, on or enabled; false, no, off or disabled; or an integer")
}

type enumKind []string

func (k enumKind) describe() (string, []Enumerator) {
	var all []Enumerator
	for n, name := range k {
		if name != "" {
			all = append(all, Enumerator{n, name})
		}
	}
	return "int", all
}

func (k enumKind) parse(text string) (any, string, error) {
	n, ok := paramfile.ParseInteger(text)
	if !ok {
		text = fold(text)
		n = slices.IndexFunc(k, func(name string) bool { return strings.EqualFold(name, text) })
	}
	if n < 0 || n >= len(k) || k[n] == "" {
		_, all := k.describe()
		return nil, "", fmt.Errorf("want one of %s", listEnumerators(all))
	}
	return n, k[n], nil
}

func listEnumerators(all []Enumerator) string {
	pairs := make([]string, len(all))
	for i, e := range all {
		pairs[i] = fmt.Sprintf("%d|%s", e.Value, e.Name)
	}
	return strings.Join(pairs, ", ")
}

type verbosityKind struct{}

var verbosities = []Enumerator{
	{-1, "none"}, {0, "error"}, {10, "component"}, {20, "warn"},
	{40, "info"}, {60, "trace"}, {80, "debug"}, {100, "max"},
}

func (verbosityKind) describe() (string, []Enumerator) { return "int", slices.Clone(verbosities) }

func (verbosityKind) parse(text string) (any, string, error) {
	n, numeric := paramfile.ParseInteger(text)
	for _, level := range verbosities {
		if numeric && n == level.Value || fold(text) == level.Name {
			return level.Value, level.Name, nil
		}
	}
	if !numeric {
		return nil, "", fmt.Errorf("want an integer or one of %s", listEnumerators(verbosities))
	}
	return n, strconv.Itoa(n), nil
}

type durationKind struct{}

func (durationKind) describe() (string, []Enumerator) { return "duration", nil }

func (durationKind) parse(text string) (any, string, error) {
	text = fold(text)
	if strings.Trim(text, "+.0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return nil, "", errors.New("want a time that is not negative, such as 30s, 1m30s, 250ms or a number of seconds")
	}
	return d, d.String(), nil
}

type textKind[T any] struct {
	home    string
	convert func(string) (T, error)
}

func (textKind[T]) describe() (string, []Enumerator) { return "string", nil }

func (k textKind[T]) parse(text string) (any, string, error) {
	if k.convert == nil {
		return nil, "", errors.New("it is registered with a nil parser")
	}
	text = expandHome(text, k.home)
	typed, err := k.convert(text)
	if err != nil {
		return nil, "", err
	}
	return typed, text, nil
}

// expandHome replaces ~/ at the start of text and of each item of a comma list.
func expandHome(text, home string) string {
	if home == "" || !strings.Contains(text, "~/") {
		return text
	}
	return strings.ReplaceAll(","+text, ",~/", ","+strings.TrimSuffix(home, "/")+"/")[1:]
}
