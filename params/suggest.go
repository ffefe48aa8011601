package params

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// The methods of this file judge a name that is not registered. Their caller
// holds Set.mu.

// normalize undoes the slips that are not a matter of a letter or two.
func normalize(name string) string {
	name = strings.TrimLeft(strings.ReplaceAll(fold(name), "-", "_"), "_")
	return strings.TrimPrefix(name, "ompi_mca_")
}

// nearest returns the registered name fewest edits from name, if there is one
// within limit edits.
func (s *Set) nearest(name string, limit int) (best string, ok bool) {
	name = normalize(name)
	for candidate := range s.byName {
		if max(len(candidate)-len(name), len(name)-len(candidate)) > limit {
			continue
		}
		edits := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if edits < limit || edits == limit && (!ok || candidate < best) {
			best, limit, ok = candidate, edits, true
		}
	}
	return best, ok
}

// nearMiss reports whether name can only be a slip for a registered one. A swap
// of two letters is two edits, but so is the step from "coll" to "color".
func (s *Set) nearMiss(name string) bool {
	name = normalize(name)
	if _, ok := s.nearest(name, min(1+len(name)/10, 3)); ok {
		return true
	}
	best, ok := s.nearest(name, 2)
	return ok && slices.Equal(sortedBytes(best), sortedBytes(name))
}

// nearOtherList reports whether name is nearest to another framework's list. Those
// names are short, so an ordinary word may be one edit away, as "root" is from "boot".
func (s *Set) nearOtherList(framework, name string) bool {
	best, ok := s.nearest(name, 2)
	return ok && best != framework && best == s.byName[best].owner.framework
}

func sortedBytes(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }

// advice says what to do about an unknown name.
func (s *Set) advice(name string) string {
	if best, ok := s.nearest(name, max(2, len(name)/2)); ok {
		return "did you mean " + best + "?"
	}
	return "ompi_info --all lists the parameters"
}

// underRegisteredPrefix reports whether name begins like the parameters of some
// component of this session.
func (s *Set) underRegisteredPrefix(name string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc(s.entries, func(e *entry) bool {
		return e.spec.Name != "" && slices.ContainsFunc(e.owner.prefixes, begins)
	})
}

// openMPIOnly reports whether name is Open MPI's rather than a mistake. A third
// party's component that shares its name with one of Open MPI's owns its prefix.
func (s *Set) openMPIOnly(name string) bool {
	return isOpenMPIName(name) || inAbsentPart(name) && !s.underRegisteredPrefix(name)
}
