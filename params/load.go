package params

import (
	"slices"
	"strings"

	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/envvar"
)

// Setting is a value for the parameter of a full name.
type Setting struct{ Name, Value string }

// Sources says where [Load] finds settings. Within one source the last setting
// of a name wins. Load only reads them, so sessions may share one Sources.
type Sources struct {
	// Args is a command line without the program's name. Load takes
	// "--mca name value", "-mca name value" and "--mca name=value" from it, up
	// to any "--", and ignores the rest.
	Args []string
	// Flags, if not nil, was given to AddFlags and then parsed.
	Flags *pflag.FlagSet
	// API holds the settings that the program itself makes.
	API []Setting
	// Environ is the environment, as from os.Environ; nil is an empty one. It
	// supplies OMPI_MCA_*, and HOME, OPAL_PREFIX and OPAL_SYSCONFDIR to find
	// the default files.
	Environ []string
}

// Load gathers the settings of src and of the parameter files. It fails on a
// malformed --mca and on a file that cannot be read or parsed. Values are judged
// when their parameters are registered: see [Set.Check].
func Load(src Sources) (*Set, error) {
	scanned, err := scanArgs(src.Args)
	if err != nil {
		return nil, err
	}
	flagged, err := flagSettings(src.Flags)
	if err != nil {
		return nil, err
	}
	direct := environSettings(src.Environ)
	direct = appendSettings(direct, scanned, fromCommandLine)
	direct = appendSettings(direct, flagged, fromCommandLine)
	direct = appendSettings(direct, src.API, fromAPI)
	for _, given := range direct {
		if given.name == "" {
			return nil, errs.New(errs.ErrArg, "the value %.200q (from %s) has no parameter name", given.text, given.source)
		}
	}

	s := &Set{home: envvar.Get(src.Environ, "HOME"), byName: make(map[string]*entry)}
	// The direct settings choose the files, which then go beneath them.
	if s.given, err = stack(direct); err != nil {
		return nil, err
	}
	filed, overrides, err := s.readFiles(src.Environ)
	if err != nil {
		return nil, err
	}
	s.overrides = overrides
	if err := s.restack(slices.Concat(filed, direct, overrides)); err != nil {
		return nil, err
	}
	if err := s.restack(s.expandEnvList(s.given.settings, src.Environ)); err != nil {
		return nil, err
	}
	s.exports = exportsOf(s.given.settings, src.Environ)
	s.quietOverrides = s.For("mca", "base").Bool(Spec{
		Name: "suppress_override_warning", Level: 3,
		Help: "Do not warn when <prefix>/etc/" + overrideFile + " overrides a setting.",
	}, false)
	return s, nil
}

// restack replaces the settings given with a list that includes them.
func (s *Set) restack(more []setting) (err error) {
	if len(more) > len(s.given.settings) {
		s.given, err = stack(more)
	}
	return err
}

func appendSettings(to []setting, given []Setting, source string) []setting {
	for _, g := range given {
		to = append(to, setting{g.Name, g.Value, source})
	}
	return to
}

func environSettings(environ []string) []setting {
	var found []setting
	for _, variable := range environ {
		if rest, ok := strings.CutPrefix(variable, envvar.ParameterPrefix); ok {
			name, text, _ := strings.Cut(rest, "=")
			found = append(found, setting{name, text, fromEnvironment})
		}
	}
	return found
}

// layers is every setting given, with an index of the strongest for each name.
// The index holds positions rather than text, so that precedence can also be
// settled between a name and its synonyms.
type layers struct {
	settings []setting // weakest first
	index    *koanf.Koanf
}

func stack(weakestFirst []setting) (layers, error) {
	positions := make(map[string]any, len(weakestFirst))
	for i, s := range weakestFirst {
		if s.name != "" {
			positions[s.name] = i
		}
	}
	index := koanf.New(".")
	if err := index.Load(confmap.Provider(positions, ""), nil); err != nil {
		return layers{}, errs.New(errs.ErrArg, "merging parameters: %w", err)
	}
	return layers{weakestFirst, index}, nil
}

// names returns each name given, sorted.
func (l layers) names() []string { return l.index.Keys() }

func (l layers) position(name string) (int, bool) {
	position, ok := l.index.Get(name).(int)
	return position, ok
}

// strongest returns the setting that decides a parameter with these names.
func (l layers) strongest(name string, synonyms ...string) (setting, bool) {
	best := -1
	for _, name := range append([]string{name}, synonyms...) {
		if position, ok := l.position(name); ok {
			best = max(best, position)
		}
	}
	if best < 0 {
		return setting{}, false
	}
	return l.settings[best], true
}
