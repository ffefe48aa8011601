package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mica-mpi/mica/internal/mca"
)

const headerStart = `/* ` + notice + ` */
/* Mica's header for the MPI-5 standard ABI. */

#ifndef MICA_MPI_H
#define MICA_MPI_H

#include <stdint.h>

#define MICA_VERSION "` + mca.Version + `"

#ifdef __cplusplus
extern "C" {
#endif

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
} MPI_Status;
`

const headerEnd = `
#ifdef __cplusplus
}
#endif

#endif
`

func writeHeader(constants []section, chapters []chapter) ([]byte, error) {
	out := bytes.NewBufferString(headerStart)
	for _, s := range constants {
		out.WriteByte('\n')
		if err := writeConstants(out, s); err != nil {
			return nil, err
		}
	}
	for _, c := range chapters {
		fmt.Fprintf(out, "\n/* %s */\n", c.title)
		for _, f := range c.functions {
			for _, in := range f.forms() {
				fmt.Fprintf(out, "%s %s(%s);\n%[1]s P%[2]s(%[3]s);\n", f.result, f.nameIn(in), f.declareParams(in, ""))
			}
		}
	}
	out.WriteString(headerEnd)
	return out.Bytes(), nil
}

func writeConstants(out *bytes.Buffer, s section) error {
	kind, of, _ := strings.Cut(s.title, " ")
	each := func(format string) {
		for pair := range strings.FieldsSeq(strings.Join(s.lines, " ")) {
			name, value, _ := strings.Cut(pair, "=")
			fmt.Fprintf(out, format, prefixed(name), value)
		}
	}
	switch kind {
	case "handle":
		tag := "MPI_ABI_" + of
		if strings.HasPrefix(of, "T_") {
			tag = "MPI_" + of + "_t"
		}
		fmt.Fprintf(out, "typedef struct %s *MPI_%s;\n", tag, of)
		fallthrough
	case "cast":
		each("#define %s ((" + cType(of) + ")%s)\n")
	case "enum":
		fmt.Fprintf(out, "typedef enum MPI_%s {\n", of)
		each("    %s = %s,\n")
		out.Truncate(out.Len() - len(",\n")) // C89 allows no last comma
		fmt.Fprintf(out, "\n} MPI_%s;\n", of)
	case "int":
		each("#define %s (%s)\n")
	case "alias":
		each("#define %s MPI_%s\n")
	case "callback":
		for _, line := range s.lines {
			f, err := parseRow(line)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "typedef %s %s(%s);\n", f.result, f.name, f.declareParams(usual, ""))
		}
	default:
		return fmt.Errorf("[%s] is no kind of constant", s.title)
	}
	return nil
}
