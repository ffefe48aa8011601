package params

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/envvar"
)

var secretAssignment = regexp.MustCompile(`(?s)(` + envvar.JobSecret + `\s*=).*`)

// withoutSecret cuts a value short where it assigns the job's secret, as mca_base_env_list may.
func withoutSecret(value string) string {
	return secretAssignment.ReplaceAllString(value, "${1}...")
}

// variableSetting turns the VAR[=value] of an -x into a setting: one without a
// name, unless the variable is a parameter's.
func variableSetting(word, source string) setting {
	if rest, isParameter := strings.CutPrefix(word, envvar.ParameterPrefix); isParameter {
		if name, value, assigned := strings.Cut(rest, "="); assigned && name != "" {
			return setting{name, value, source}
		}
	}
	return setting{"", word, source}
}

// expandEnvList puts the items of mca_base_env_list among the settings, where the
// list itself stands, so that they are as strong as its source.
func (s *Set) expandEnvList(settings []setting, environ []string) []setting {
	r := s.For("mca", "base")
	list := r.String(Spec{
		Name: "env_list", Level: 3,
		Help: "Environment variables for the ranks, as -x gives them: VAR=value;OTHER=value.",
	}, "")
	delimiter := r.String(Spec{Name: "env_list_delimiter", Level: 3, Help: "What separates the items of mca_base_env_list."}, ";")
	given, ok := s.given.strongest(list.Name())
	if !ok {
		return settings
	}
	var items []setting
	for word := range strings.SplitSeq(given.text, cmp.Or(delimiter.Get(), ";")) {
		name, value, assigned := strings.Cut(word, "=")
		switch name = strings.TrimSpace(name); {
		case name == "" && !assigned:
		case name == "" || strings.Contains(word, "\x00"):
			s.notef("ignoring %.80q in %s (from %s): want VAR=value or VAR", word, given.name, given.source)
		case assigned:
			items = append(items, variableSetting(name+"="+value, given.source))
		case !strings.HasSuffix(name, "*") && !slices.ContainsFunc(environ, func(v string) bool { return strings.HasPrefix(v, name+"=") }):
			s.notef("%s (from %s) forwards %.80q, which is not set", given.name, given.source, name)
		default:
			items = append(items, variableSetting(name, given.source))
		}
	}
	items = slices.DeleteFunc(items, func(item setting) bool {
		tooLate := s.byName[item.name] != nil
		if tooLate {
			s.notef("ignoring parameter %s in %s (from %s): set it in the environment or with --mca", item.name, given.name, given.source)
		}
		return tooLate
	})
	position, _ := s.given.position(given.name)
	return slices.Insert(slices.Clone(settings), position, items...)
}

// exportsOf returns the variables that the settings without a name ask for.
func exportsOf(settings []setting, environ []string) []string {
	byName := make(map[string]string)
	for _, given := range settings {
		switch name, _, assigned := strings.Cut(given.text, "="); {
		case given.name != "" || strings.HasPrefix(name, envvar.ParameterPrefix):
		case assigned:
			byName[name] = given.text
		case envvar.Get(environ, name) != "":
			byName[name] = name + "=" + envvar.Get(environ, name)
		}
	}
	done := "\n" + envvar.Get(environ, envvar.Exported) + "\n"
	maps.DeleteFunc(byName, func(name, variable string) bool {
		return strings.Contains(done, "\n"+name+"\n") || strings.Contains(done, "\n"+variable+"\n")
	})
	return slices.Sorted(maps.Values(byName))
}
