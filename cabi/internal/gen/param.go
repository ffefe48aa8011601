package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A param is one parameter of a row, which may stand for several in C.
type param struct {
	modifier, constant, base, stars, name, array string
}

var paramSyntax = regexp.MustCompile(`^(?:(optional|required|unchecked|freed) )?(const )?(\w+) (\**)(\w+)(\[\](?:\[3\])?)?$`)

const variadic = "..."

func parseParam(text string) (param, error) {
	if text == variadic {
		return param{base: variadic}, nil
	}
	m := paramSyntax.FindStringSubmatch(text)
	if m == nil {
		return param{}, fmt.Errorf("%q is no parameter", text)
	}
	return param{m[1], m[2], m[3], m[4], m[5], m[6]}, nil
}

// byForm has the C types of the table's own types.
var byForm = map[string][2]string{
	"count": {"int", "MPI_Count"}, "bytes": {"MPI_Aint", "MPI_Count"}, "unit": {"int", "MPI_Aint"},
	"rank": {"int", "int"}, "tag": {"int", "int"}, "weights": {"int", "int"}, "pointer": {"void", "void"},
	"counts": {"int", "MPI_Count"}, "displs": {"MPI_Aint", "MPI_Count"},
}

// buffers has what follows the address in each kind of buffer, and the Go function that takes it all.
var buffers = map[string]struct{ rest, inGo string }{
	"":                {"count count, Datatype type", "bufferOf"},
	"_blocks":         {"counts counts, const unit displs[], Datatype type", "blocksOf"},
	"_parts":          {"counts counts, const unit displs[], const Datatype types[]", "partsOf"},
	"_neighbor_parts": {"counts counts, const Aint displs[], const Datatype types[]", "partsOf"},
}

// fields returns the C parameters of a buffer and its Go function, or nil if p is no buffer.
func (p param) fields() (fields []param, inGo string) {
	address := param{base: "void", stars: "*", name: p.name}
	kind, isOutput := strings.CutPrefix(p.base, "output")
	if !isOutput {
		var isInput bool
		if kind, isInput = strings.CutPrefix(p.base, "input"); !isInput {
			return nil, ""
		}
		address.constant = "const "
	}
	fields = []param{address}
	for text := range strings.SplitSeq(buffers[kind].rest, ", ") {
		field, _ := parseParam(text) // the texts above are right
		// Go checks the datatype, where it is significant.
		field.name, field.modifier = p.name+"_"+field.name, "raw"
		fields = append(fields, field)
	}
	return fields, buffers[kind].inGo
}

func (p param) element(in form) string {
	if types, ok := byForm[p.base]; ok {
		return types[in]
	}
	return cType(p.base)
}

func (p param) declare(in form, suffix string) string {
	if fields, _ := p.fields(); fields != nil {
		return function{params: fields}.declareParams(in, suffix)
	}
	switch p.base {
	case variadic:
		return variadic
	case "counts", "displs":
		p.constant, p.array = "const ", "[]"
	case "weights": // a compiler would warn of a marker that is passed for an array
		p.constant, p.stars = "const ", "*"
	}
	return p.constant + p.element(in) + " " + p.stars + p.name + suffix + p.array
}

func (p param) isArray() bool {
	return p.array != "" || p.base == "counts" || p.base == "displs" || p.base == "weights"
}

// objects are the handles that have a record in C.
var objects = []string{"Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Op", "Win"}

// isObject reports whether the entry point looks p up.
func (p param) isObject() bool {
	return slices.Contains(objects, p.base) && !p.isArray() && p.modifier != "raw" && (p.stars == "" || p.modifier == "freed")
}

// mustNotBeNull reports whether p points to one value, or to a string.
func (p param) mustNotBeNull() bool {
	switch {
	case p.modifier == "required" || p.modifier == "freed":
		return true
	case p.base == "Status":
		return p.constant != ""
	}
	return p.stars == "*" && p.modifier != "optional" && p.base != "void" && !p.isArray() && !strings.Contains(p.base, "_function")
}

// isNarrowed reports whether p points to an int, which the work sees as an MPI_Count.
func (p param) isNarrowed(in form) bool {
	return in == usual && p.stars == "*" && (p.base == "count" || p.base == "unit")
}
