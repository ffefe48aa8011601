package params

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params/internal/paramfile"
)

// tuneParam is how --tune reaches a rank, from mpirun too.
const tuneParam = "mca_base_envar_file_prefix"

// readFiles registers the parameters that choose the files, reads those files,
// and returns their settings, weakest first.
func (s *Set) readFiles(environ []string) ([]setting, error) {
	tune := s.For("mca", "base").String(Spec{
		Name: "envar_file_prefix", Level: 2,
		Help: "Tune files, as --tune gives them: a comma list, leftmost strongest, that overrides the other parameter files.",
	}, "")
	site := s.For("mca", "base", "").String(Spec{
		Name: "param_files", Level: 2,
		Help: "Parameter files to read instead of ~/.openmpi/mca-params.conf and <prefix>/etc/openmpi-mca-params.conf: " +
			"a comma list, leftmost strongest, or none.",
	}, "")

	namedBy := map[*Param[string]]string{site: site.Name(), tune: "--tune, or " + tune.Name()}
	var entries []paramfile.Entry
	for _, list := range []*Param[string]{site, tune} {
		paths := splitPaths(list.Get(), s.home)
		if list == site && list.Get() == "" {
			paths = defaultFiles(s.home, getenv(environ, "OPAL_PREFIX"))
		}
		for _, path := range slices.Backward(paths) {
			read, err := paramfile.Read(path)
			if err != nil && list.IsDefault(nil) {
				return nil, errs.New(errs.ErrArg, "parameter file %w", err)
			} else if err != nil {
				return nil, errs.New(errs.ErrArg, "parameter file %w; it is named by %s (from %s)", err, namedBy[list], list.Source(nil))
			}
			entries = append(entries, read...)
		}
	}
	s.exports = exportsOf(entries, environ)
	return s.settingsOf(entries), nil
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

// defaultFiles returns those of the user's and the site's files that exist.
func defaultFiles(home, prefix string) []string {
	if prefix == "" {
		if executable, err := os.Executable(); err == nil {
			prefix = filepath.Dir(filepath.Dir(executable))
		}
	}
	var paths []string
	for _, file := range []struct{ root, name string }{
		{home, ".openmpi/mca-params.conf"},
		{prefix, "etc/openmpi-mca-params.conf"},
	} {
		if file.root == "" {
			continue
		}
		path := filepath.Join(file.root, file.name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Set) settingsOf(entries []paramfile.Entry) []setting {
	var settings []setting
	for _, e := range entries {
		name, prefixed := e.Name, false
		if e.Kind == paramfile.Export {
			name, prefixed = strings.CutPrefix(name, envPrefix)
		}
		if e.Kind != paramfile.Parameter && !prefixed {
			continue
		}
		source := fmt.Sprintf("file (%s:%d)", e.Path, e.Line)
		if s.byName[name] != nil { // so far only those that choose the files
			s.notes = append(s.notes, fmt.Sprintf(
				"ignoring parameter %s (from %s): a file cannot choose the files; set it in the environment or with --mca", name, source))
			continue
		}
		settings = append(settings, setting{name, e.Value, source})
	}
	return settings
}

func exportsOf(entries []paramfile.Entry, environ []string) []string {
	byName := make(map[string]string)
	for _, e := range entries {
		switch {
		case strings.HasPrefix(e.Name, envPrefix):
			// A setting: exporting it would raise it above the other files.
		case e.Kind == paramfile.Export:
			byName[e.Name] = e.Name + "=" + e.Value
		case e.Kind == paramfile.Forward && getenv(environ, e.Name) != "":
			byName[e.Name] = e.Name + "=" + getenv(environ, e.Name)
		}
	}
	return slices.Sorted(maps.Values(byName))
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
