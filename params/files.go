package params

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/envvar"
	"github.com/mica-mpi/mica/params/internal/paramfile"
)

const (
	// tuneParam is how --tune reaches a rank, from mpirun too.
	tuneParam = "mca_base_envar_file_prefix"

	siteFile     = "openmpi-mca-params.conf"
	overrideFile = "openmpi-mca-params-override.conf"
)

// readFiles registers the parameters that choose the files, and reads those files.
// It returns the settings that go beneath the direct ones and those that go above,
// each weakest first.
func (s *Set) readFiles(environ []string) (beneath, above []setting, err error) {
	tune := s.For("mca", "base").String(Spec{
		Name: "envar_file_prefix", Level: 2,
		Help: "Tune files, as --tune gives them: a comma list, leftmost strongest, that overrides the other parameter files.",
	}, "")
	site := s.For("mca", "base", "").String(Spec{
		Name: "param_files", Level: 2,
		Help: "Parameter files to read instead of ~/.openmpi/mca-params.conf and <prefix>/etc/openmpi-mca-params.conf: " +
			"a comma list, leftmost strongest, or none.",
	}, "")
	namedBy := func(what string, list *Param[string]) string {
		return fmt.Sprintf("; it is named by %s (from %s)", what, list.Source(nil))
	}

	directories := siteDirectories(environ)
	var usual, tuned []setting
	if site.Get() == "" {
		usual, err = s.read(slices.Concat(existing([]string{s.home}, ".openmpi/mca-params.conf"), existing(directories, siteFile)), "")
	} else {
		usual, err = s.read(splitPaths(site.Get(), s.home), namedBy(site.Name(), site))
	}
	if err == nil {
		tuned, err = s.read(splitPaths(tune.Get(), s.home), namedBy("--tune, or "+tune.Name(), tune))
	}
	if err == nil && fold(site.Get()) != "none" {
		above, err = s.read(existing(directories, overrideFile), "")
	}
	return append(usual, tuned...), above, err
}

func splitPaths(list, home string) []string {
	if fold(list) == "none" {
		return nil
	}
	var paths []string
	for path := range strings.SplitSeq(list, ",") {
		if path = strings.TrimSpace(path); path != "" {
			paths = append(paths, expandHome(path, home))
		}
	}
	return paths
}

// siteDirectories returns where the site's files may be, strongest first.
func siteDirectories(environ []string) []string {
	var besideProgram string
	if executable, err := os.Executable(); err == nil {
		besideProgram = filepath.Dir(filepath.Dir(executable))
	}
	directories := []string{envvar.Get(environ, "OPAL_SYSCONFDIR")}
	for _, prefix := range []string{cmp.Or(envvar.Get(environ, "OPAL_PREFIX"), besideProgram), envvar.Get(environ, envvar.LauncherPrefix)} {
		if prefix != "" {
			directories = append(directories, filepath.Join(prefix, "etc"))
		}
	}
	return directories
}

// existing returns the path of name in each directory that has it, once.
func existing(directories []string, name string) (paths []string) {
	for _, directory := range directories {
		path := filepath.Join(directory, name)
		if directory == "" || slices.Contains(paths, path) {
			continue
		}
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// read takes paths strongest first, and returns their settings weakest first.
func (s *Set) read(paths []string, errorSuffix string) (settings []setting, err error) {
	for _, path := range slices.Backward(paths) {
		entries, err := paramfile.Read(path)
		if err != nil {
			return nil, errs.New(errs.ErrArg, "parameter file %w%s", err, errorSuffix)
		}
		for _, e := range entries {
			given := setting{e.Name, e.Value, fmt.Sprintf("file (%s:%d)", e.Path, e.Line)}
			switch e.Kind {
			case paramfile.Export:
				given = variableSetting(e.Name+"="+e.Value, given.source)
			case paramfile.Forward:
				given = variableSetting(e.Name, given.source)
			}
			if s.byName[given.name] != nil { // so far only those that choose the files
				s.notef("ignoring parameter %s (from %s): a file cannot choose the files; set it in the environment or with --mca", given.name, given.source)
				continue
			}
			settings = append(settings, given)
		}
	}
	return settings, nil
}

// overridden warns of each parameter on which the site's override file beats a
// different value that the user gave.
func (s *Set) overridden() (warnings []string) {
	if len(s.overrides) == 0 || s.quietOverrides.Get() {
		return nil
	}
	for _, e := range s.entries {
		names := append(e.synonyms(), e.name)
		winner, _ := s.given.strongest(e.name, names...)
		if !slices.Contains(s.overrides, winner) {
			continue
		}
		for _, loser := range slices.Backward(s.given.settings) {
			if !slices.Contains(names, loser.name) || slices.Contains(s.overrides, loser) {
				continue
			}
			if fold(loser.text) != fold(winner.text) {
				warnings = append(warnings, fmt.Sprintf("ignoring %v: the site overrides it with %v", loser, winner))
			}
			break
		}
	}
	return warnings
}

// ReadText reads a file that a parameter names, for the parse function of
// [Parsed]. It decodes the text as a byte order mark says, and refuses at once a
// directory, pipe or device, or more than maxBytes. An error begins with the path.
func ReadText(path string, maxBytes int) (string, error) {
	text, err := paramfile.ReadText(path, maxBytes)
	if err != nil {
		return "", errs.New(errs.ErrArg, "%w", err)
	}
	return text, nil
}
