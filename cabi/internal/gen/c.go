package main

import (
	"bytes"
	"fmt"
	"strings"
)

// In an entry point, a parameter's name ends in an underscore. The bare name is what the work sees.
const raw = "_"

func writeCEntries(chapters []chapter) []byte {
	out := bytes.NewBufferString("// " + notice + "\n\n#include \"entry.h\"\n#include \"_cgo_export.h\"\n")
	for _, c := range chapters {
		for _, f := range c.functions {
			for _, in := range f.forms() {
				suffix, body := raw, []string(nil)
				switch f.route {
				case asValue:
					suffix, body = "", []string{"return " + f.expression + ";"}
				case unsupported:
					body = unsupportedBody(c, f, in)
				default:
					body = checkedBody(c, f, in)
				}
				fmt.Fprintf(out, "\nENTRY(%s, %s, (%s)) {\n    %s\n}\n", f.result, f.nameIn(in), f.declareParams(in, suffix), strings.Join(body, "\n    "))
			}
		}
	}
	return out.Bytes()
}

func (p param) kind() string { return "KIND_" + strings.ToUpper(p.base) }

// handle returns the value of a handle, as the caller passed it.
func (p param) handle() string {
	if p.modifier == "freed" {
		return fmt.Sprintf("%[1]s ? *%[1]s : NULL", p.name+raw)
	}
	return p.name + raw
}

// owner returns the kind and the handle of what takes the errors of f.
func owner(c chapter, f function) string {
	for _, base := range []string{"File", "Win", "Comm", "Errhandler"} {
		for _, p := range f.params {
			if p.base == base && p.isObject() && (base != "Errhandler" || p.modifier == "") {
				return p.kind() + ", " + p.handle()
			}
		}
		if c.title == "Files" {
			return "KIND_FILE, MPI_FILE_NULL"
		}
	}
	return "KIND_COMM, MPI_COMM_NULL"
}

func unsupportedBody(c chapter, f function, in form) []string {
	if strings.HasPrefix(f.name, "MPI_T_") { // these never reach a handler
		return []string{"return MPI_ERR_UNSUPPORTED_OPERATION;"}
	}
	return []string{fmt.Sprintf("return finish(unsupported(), %q, %s);", f.nameIn(in), owner(c, f))}
}

func checkedBody(c chapter, f function, in form) []string {
	var before, checks, after []string
	if !f.anytime {
		checks = append(checks, "need_running()")
	}
	for _, p := range f.params {
		given := p.name + raw
		if p.mustNotBeNull() {
			checks = append(checks, fmt.Sprintf("need_pointer(%s, %q)", given, p.name))
		}
		switch {
		case p.isObject() && p.modifier == "unchecked":
		case p.isObject():
			before = append(before, fmt.Sprintf("struct %s *%s = find(%s, %s);", strings.ToLower(p.base), p.name, p.kind(), p.handle()))
			check, null := fmt.Sprintf("need_object(%s, %s, %s)", p.name, p.kind(), p.handle()), "MPI_"+strings.ToUpper(p.base)+"_NULL"
			if p.modifier == "optional" {
				check = fmt.Sprintf("(%s == %s ? MPI_SUCCESS : %s)", given, null, check)
			}
			if checks = append(checks, check); p.modifier == "freed" {
				after = append(after, fmt.Sprintf("SET(*%s, %s)", given, null))
			}
		case p.isNarrowed(in):
			before = append(before, fmt.Sprintf("MPI_Count %s[] = {%s ? *%[2]s : 0};", p.name, given))
			after = append(after, fmt.Sprintf("SET(*%s, narrow(*%s))", given, p.name))
		case f.route == inC && f.mentions(p.name):
			before = append(before, fmt.Sprintf("__auto_type %s = %s;", p.name, given))
		}
	}
	work := f.expression
	if f.route == inGo {
		checks = append(checks, "prepare_thread()")
		work = fmt.Sprintf("%s(%s)", f.goName(), strings.Join(f.crossing(in).arguments, ", "))
	}
	steps := strings.Join(append(append(checks, work), after...), "\n        ?: ")
	return append(before, "int code = "+steps+";", fmt.Sprintf("return finish(code, %q, %s);", f.nameIn(in), owner(c, f)))
}
