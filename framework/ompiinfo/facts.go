package ompiinfo

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/mica-mpi/mica/internal/envvar"
	"github.com/mica-mpi/mica/internal/mca"
)

const standardVersion = "4.1.0"

// fact is one line about the build or the installation, under Open MPI's label and key.
type fact struct{ label, key, text string }

var (
	archFact = fact{"Configured architecture", "config:arch", runtime.GOOS + "/" + runtime.GOARCH}
	goFact   = fact{"Go version", "compiler:go:version", runtime.Version()}
	// Go's builds are reproducible, and so record no host.
	hostFact   = fact{"Configure host", "config:host", "unknown"}
	threadFact = fact{"Thread support", "option:threads", "goroutines (MPI_THREAD_MULTIPLE: yes)"}
)

func overviewFacts() []fact {
	return []fact{
		{"Package", "package", "Mica"},
		{"Mica", "ompi:version:full", mca.Version},
		{"MPI API", "mpi-api:version:full", standardVersion},
		{"Ident string", "ident", mca.Version},
		archFact, goFact, threadFact,
	}
}

func configFacts() []fact {
	facts := []fact{hostFact, archFact, goFact, {"Go bindings", "bindings:go", "yes"}, threadFact}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			facts = append(facts, fact{"Build " + setting.Key, "build:setting:" + setting.Key, setting.Value})
		}
	}
	return facts
}

// directories are those that --path takes, with where each lies under the prefix.
var directories = []struct{ name, under string }{
	{"prefix", ""}, {"exec_prefix", ""}, {"bindir", "bin"}, {"sbindir", "sbin"}, {"libdir", "lib"},
	{"incdir", "include"}, {"mandir", "share/man"}, {"pkglibdir", "lib/openmpi"}, {"libexecdir", "libexec"},
	{"datarootdir", "share"}, {"datadir", "share"}, {"sysconfdir", "etc"}, {"sharedstatedir", "com"},
	{"localstatedir", "var"}, {"infodir", "share/info"}, {"pkgdatadir", "share/openmpi"}, {"pkgincludedir", "include/openmpi"},
}

// pathFacts answers one --path. The prefix and sysconfdir are found as package params
// finds the site's files.
func pathFacts(name string, environ []string) (facts []fact, err error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("--path: %w", err)
	}
	prefix := cmp.Or(envvar.Get(environ, "OPAL_PREFIX"), filepath.Dir(filepath.Dir(executable)))
	moved := map[string]string{"bindir": filepath.Dir(executable), "sysconfdir": envvar.Get(environ, "OPAL_SYSCONFDIR")}
	var known []string
	for _, d := range directories {
		known = append(known, d.name)
		if name == d.name || name == everything {
			label := strings.ToUpper(d.name[:1]) + d.name[1:]
			facts = append(facts, fact{label, "path:" + d.name, cmp.Or(moved[d.name], filepath.Join(prefix, d.under))})
		}
	}
	if facts == nil {
		return nil, fmt.Errorf("--path %q is none of all, %s", name, strings.Join(known, ", "))
	}
	return facts, nil
}

// askedFacts returns the facts that depend on the installation or on flags.
func (r *request) askedFacts(environ []string) (facts []fact, err error) {
	// A program that cannot find itself can still list its parameters.
	if r.all {
		facts, _ = pathFacts(everything, environ)
	} else if r.overview {
		facts, _ = pathFacts("prefix", environ)
	}
	for _, name := range r.paths {
		paths, err := pathFacts(name, environ)
		if err != nil {
			return nil, err
		}
		facts = append(facts, paths...)
	}
	if r.arch {
		facts = append(facts, archFact)
	}
	if r.hostname {
		facts = append(facts, hostFact)
	}
	if r.config || r.all {
		facts = append(facts, configFacts()...)
	}
	return facts, nil
}
