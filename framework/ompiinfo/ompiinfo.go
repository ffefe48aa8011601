// Package ompiinfo is the ompi_info command, for a build that has components of
// its own. It reports on whatever is linked in, so the program imports package mpi
// for the built-in components, and then its own:
//
//	import (
//		"github.com/mica-mpi/mica/framework/ompiinfo"
//		_ "github.com/mica-mpi/mica/mpi"
//
//		_ "example.com/plugin"
//	)
//
//	func main() { ompiinfo.Main() }
package ompiinfo

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/params"
)

// Main runs ompi_info on the process's arguments and environment, and exits: with
// 0, or with 1 after printing why on standard error.
func Main() { os.Exit(run(nil, os.Args[1:], os.Environ(), os.Stdout, os.Stderr)) }

// run knows the extra frameworks beside Mica's own.
func run(extra []session.Descriptor, args, environ []string, stdout, stderr io.Writer) (status int) {
	out := bufio.NewWriter(stdout)
	err := answer(extra, args, environ, out, stderr)
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		fmt.Fprintln(stderr, "ompi_info:", err)
		return 1
	}
	return 0
}

// printable is an answer. Its JSON form is its exported fields.
type printable interface {
	pretty(io.Writer)
	parsable(io.Writer)
}

func answer(extra []session.Descriptor, args, environ []string, out, stderr io.Writer) error {
	req, err := parseRequest(args)
	if err != nil {
		return err
	}
	sources := params.Sources{Args: req.mca, Flags: req.flags, Environ: environ}
	var result printable
	switch {
	case req.help:
		fmt.Fprint(out, usage)
		return nil
	case req.version:
		result = release{mca.Version}
	default:
		if result, err = inspect(req, session.Options{Sources: sources, Frameworks: extra}, stderr); err != nil {
			return err
		}
	}
	switch {
	case req.json:
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case req.parsable:
		result.parsable(out)
	default:
		result.pretty(out)
	}
	return nil
}

func inspect(req *request, options session.Options, stderr io.Writer) (printable, error) {
	c, err := session.Load(options)
	if err != nil {
		return nil, err
	}
	if req.explain {
		return explain(req.question, options, stderr) // its job logs the warnings
	}
	facts, err := req.askedFacts(options.Sources.Environ)
	if err != nil {
		return nil, err
	}
	list, absent, err := newListing(c, req)
	for _, warning := range append(c.Warnings, absent...) {
		fmt.Fprintln(stderr, "ompi_info: warning:", warning)
	}
	list.addFacts(facts)
	return list, err
}

// release is the answer to --version.
type release struct {
	Version string `json:"version"`
}

func (r release) pretty(w io.Writer) { fmt.Fprintf(w, "Mica v%s\n", r.Version) }

// Open MPI too prints its version alike in both forms.
func (r release) parsable(w io.Writer) { r.pretty(w) }
