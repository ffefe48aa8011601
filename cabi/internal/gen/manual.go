package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const manualStart = `<!-- ` + notice + ` -->
# C functions

What [the C library](c-and-python.md) does with each function of the MPI-5 standard ABI. Each has its ` + "`PMPI_`" + ` twin, and
its large-count form where the standard has one. A function that is not supported gives ` + "`MPI_ERR_UNSUPPORTED_OPERATION`" + `.
`

func writeManual(chapters []chapter) []byte {
	out := bytes.NewBufferString(manualStart)
	for _, c := range chapters {
		fmt.Fprintf(out, "\n## %s\n", c.title)
		for _, list := range []struct {
			label  string
			routes []route
		}{
			{"Supported", []route{inGo}},
			{"Supported, without entering Go", []route{inC, asValue}},
			{"**Not supported**", []route{unsupported}},
		} {
			var names []string
			for _, f := range c.functions {
				if slices.Contains(list.routes, f.route) {
					names = append(names, "`"+f.name+"`")
				}
			}
			if names != nil {
				fmt.Fprintf(out, "\n%s: %s\n", list.label, strings.Join(names, ", "))
			}
		}
	}
	return out.Bytes()
}
