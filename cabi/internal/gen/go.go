package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"
)

// A crossing is how a call's arguments get from C to Go. Addresses and handles cross as
// integers, since Go's stacks may hold no pointer such as MPI_IN_PLACE.
type crossing struct {
	arguments     []string // in C
	params        []string // in Go
	names, values []string // the variables of the expression
}

func (f function) goName() string { return "enter" + f.name[strings.Index(f.name, "_"):] }

func (f function) crossing(in form) *crossing {
	x := new(crossing)
	for _, p := range f.params {
		if !f.mentions(p.name) {
			continue
		}
		var value string
		if fields, inGo := p.fields(); fields == nil {
			value = x.pass(p, in)
		} else {
			var values []string
			for _, field := range fields {
				values = append(values, x.pass(field, in))
			}
			value = inGo + "(" + strings.Join(values, ", ") + ")"
		}
		x.names, x.values = append(x.names, p.name), append(x.values, value)
	}
	if f.mentions("large") {
		x.add(fmt.Sprint(in == large), "large bool")
	}
	return x
}

func (x *crossing) add(argument, param string) {
	x.arguments, x.params = append(x.arguments, argument), append(x.params, param)
}

// goValues has the Go value of each type that crosses as an address or a handle. The rest are an address.
var goValues = map[string]string{
	"Comm": "comms.find(handle(%s))", "Datatype": "datatypes.find(handle(%s))",
	"Win": "windows.find(handle(%s))", "File": "files.find(handle(%s))",
	"Group": "at[group](address(%s))", "Info": "at[infoRecord](address(%s))",
	"Op": "at[opRecord](address(%s))", "Errhandler": "at[errhandler](address(%s))",
	"Request": "requestHandle(%s)", "Request*": "at[requestHandle](address(%s))", "Status*": "at[status](address(%s))",
	"Comm*": toHandle, "Datatype*": toHandle, "File*": toHandle, "Group*": toHandle,
	"Info*": toHandle, "Message*": toHandle, "Win*": toHandle,
	"int*": "at[int32](address(%s))", "pointer*": "at[address](address(%s))", "constchar*": "text(address(%s))",
	"count*": toInt, "bytes*": toInt, "unit*": toInt, "Aint*": toInt, "Count*": toInt, "Offset*": toInt,
}

const toHandle, toInt = "at[handle](address(%s))", "at[int](address(%s))"

// numbers has the same for the types that cross as an int.
var numbers = map[string]string{
	"int": "%s", "count": "%s", "bytes": "%s", "unit": "%s", "Aint": "%s", "Count": "%s", "Offset": "%s",
	"rank": "goRank(%s)", "tag": "goTag(%s)",
}

// pass adds one C parameter, and returns its value in Go.
func (x *crossing) pass(p param, in form) string {
	given := p.name + raw
	if value, ok := numbers[p.base]; ok && p.stars == "" && !p.isArray() {
		x.add(given, given+" int")
		return fmt.Sprintf(value, given)
	}
	argument, value := given, goValues[strings.TrimSpace(p.constant)+p.base+p.stars]
	if p.isObject() {
		if value = goValues[p.base]; strings.HasPrefix(value, "at[") {
			argument = p.name
		} else {
			argument = "(" + p.handle() + ")"
		}
	} else if p.isNarrowed(in) {
		argument = p.name
	}
	x.add("(uintptr_t)"+argument, given+" uintptr")
	switch element := p.element(in); {
	case p.isArray() && (element == "int" || element == "MPI_Aint" || element == "MPI_Count"):
		x.add(fmt.Sprint(element != "int"), given+"wide bool")
		return fmt.Sprintf("integers{address(%s), %[1]swide}", given)
	case p.modifier == "raw" && !p.isArray():
		value = "handle(%s)"
	case p.isArray() || value == "":
		value = "address(%s)"
	}
	return fmt.Sprintf(value, given)
}

func writeGoEntries(chapters []chapter) ([]byte, error) {
	out := bytes.NewBufferString("// " + notice + "\n\n//go:build linux && cgo\n\npackage cabi\n\nimport \"C\"\n")
	for _, c := range chapters {
		for _, f := range c.functions {
			if f.route != inGo {
				continue
			}
			x := f.crossing(usual)
			fmt.Fprintf(out, "\n//export %s\nfunc %[1]s(%s) (code int) {\ndefer catch(&code)\n", f.goName(), strings.Join(x.params, ", "))
			if x.names != nil {
				fmt.Fprintf(out, "%s := %s\n", strings.Join(x.names, ", "), strings.Join(x.values, ", "))
			}
			fmt.Fprintf(out, "return codeOf(%s)\n}\n", f.expression)
		}
	}
	return format.Source(out.Bytes())
}
