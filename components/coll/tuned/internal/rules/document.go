package rules

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	// maxNotes keeps a file that was written for another version from flooding the log.
	maxNotes = 10
	// maxBrackets bounds the nesting too, which hujson follows by unchecked recursion.
	maxBrackets = 100_000
)

// document takes JSON values apart, with the line in every complaint. Its first
// error sticks; what is at fault reads as empty.
type document struct {
	file     *File
	newlines []int // their offsets
	err      error
}

// fields is an object's members by name.
type fields map[string]*hujson.Value

func parseDocument(f *File, text string) (*document, *hujson.Value, error) {
	if strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets {
		return nil, nil, fmt.Errorf("%s: more than the limit of %d objects and arrays", f.Path, maxBrackets)
	}
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // hujson gives it only as text
		return nil, nil, f.errorf(line, "malformed JSON: %.200v", errors.Unwrap(err))
	}
	d := &document{file: f}
	for i := range len(text) {
		if text[i] == '\n' {
			d.newlines = append(d.newlines, i)
		}
	}
	return d, &root, nil
}

func (d *document) line(offset int) int {
	before, _ := slices.BinarySearch(d.newlines, offset)
	return before + 1
}

func (d *document) failf(at *hujson.Value, format string, args ...any) {
	if d.err == nil {
		d.err = d.file.errorf(d.line(at.StartOffset), format, args...)
	}
}

func (d *document) notef(at *hujson.Value, format string, args ...any) {
	switch n := len(d.file.Notes); {
	case n == maxNotes:
		format, args = "more is passed over from here on", nil
	case n > maxNotes:
		return
	}
	d.file.Notes = append(d.file.Notes, d.file.errorf(d.line(at.StartOffset), format, args...).Error())
}

func (d *document) members(what string, v *hujson.Value) []hujson.ObjectMember {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		d.failf(v, "%s must be an object, not %s", what, describe(v))
		return nil
	}
	return object.Members
}

// object returns the members of v that have the known names, and notes the rest.
func (d *document) object(what string, v *hujson.Value, known ...string) fields {
	found := fields{}
	for _, member := range d.members(what, v) {
		switch name := stringOf(&member.Name); {
		case !slices.Contains(known, name):
			d.notef(&member.Name, "ignoring the key %.40q: %s has only %s", name, what, strings.Join(known, ", "))
		case found[name] != nil:
			d.failf(&member.Name, "%s is given twice", name)
		default:
			found[name] = &member.Value
		}
	}
	return found
}

func (d *document) array(what string, v *hujson.Value) []hujson.Value {
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		d.failf(v, "%s must be an array, not %s", what, describe(v))
		return nil
	}
	return array.Elements
}

func (d *document) required(found fields, key string, object *hujson.Value) *hujson.Value {
	if found[key] == nil {
		d.failf(object, "the object that starts here lacks the key %q", key)
		return &hujson.Value{Value: hujson.Literal("null")}
	}
	return found[key]
}

// integer returns a member that is a whole number up to most, or 0 if it is absent.
func (d *document) integer(found fields, key string, most int) int {
	v := found[key]
	if v == nil {
		return 0
	}
	literal, _ := v.Value.(hujson.Literal)
	// To JSON, 1e6 and 3.0 are whole numbers too.
	n, err := strconv.ParseFloat(string(literal), 64)
	if err != nil || n < 0 || n > float64(most) || n != math.Trunc(n) {
		d.failf(v, "%s must be %s, not %s", key, wholeNumber(most), describe(v))
		return 0
	}
	if n == float64(most) { // which may have been rounded up
		return most
	}
	return int(n)
}

// stringOf returns "" for what is no string.
func stringOf(v *hujson.Value) string {
	if literal, ok := v.Value.(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}

func describe(v *hujson.Value) string {
	switch v.Value.Kind() {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return fmt.Sprintf("%.40q", stringOf(v))
	default:
		return fmt.Sprintf("%.40s", v.Value)
	}
}
