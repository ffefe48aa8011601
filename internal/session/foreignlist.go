package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/params"
)

// otherPML returns the setting which shows that Open MPI would send messages by a
// pml that uses no btl, such as UCX's, or "". A btl list was then not meant to carry them.
func otherPML(set *params.Set) (setting string) {
	for _, d := range set.Unregistered() {
		list, excludes := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(d.Value, " ", "")), "^")
		quoted := fmt.Sprintf("%s=%.80q (from %s)", d.Name, d.Value, d.Source)
		switch {
		case list == "":
		case d.Name == "pml" && !excludes && list == "ob1":
			return ""
		case d.Name == "pml" && (!excludes || slices.Contains(strings.Split(list, ","), "ob1")):
			return quoted
		case d.Name == "mtl" && !excludes, strings.HasPrefix(d.Name, "pml_ucx_"):
			setting = quoted
		}
	}
	return setting
}

// reachesEveryone tries every peer on this node, so that its ranks all notice one
// whose transport failed to open. Of the rest it tries one, since each costs a lookup.
func reachesEveryone(s *Session) bool {
	triedFar := false
	for peer := range s.Job.Size {
		far := !s.Job.SameNode(peer)
		if peer == s.Job.Rank || far && triedFar {
			continue
		}
		if s.Transport(peer) == "" {
			return false
		}
		triedFar = triedFar || far
	}
	return true
}

// heldBack is a component that is excluded by a list written for something else.
type heldBack struct {
	member
	open func(context.Context) error
}

// openIfNeeded opens the components that were held back, in each framework that
// cannot do without them. All ranks with the same settings decide alike.
func (s *Session) openIfNeeded(ctx context.Context, held []heldBack) error {
	setAside := map[string]bool{}
	for _, d := range s.options.Descriptors() {
		switch f := s.Framework(d.Name); {
		case f.ListWrittenFor == "":
		case slices.ContainsFunc(held, func(h heldBack) bool { return h.framework == f }) && !d.Suffices(s):
			setAside[f.Name] = true
			s.Warnings = append(s.Warnings, fmt.Sprintf("ignoring %s: it leaves some rank with no %s, and was written for %s, which Mica lacks",
				f.Setting(nil), f.Noun, f.ListWrittenFor))
		default:
			// A list that names nothing present is no error in a job of one rank.
			if warning, _ := f.CheckList(nil); warning != "" {
				s.Warnings = append(s.Warnings, warning)
			}
		}
	}
	for _, h := range held {
		if !setAside[h.framework.Name] {
			s.skip(h.member, h.framework.Exclusion(h.Component, nil))
		} else if err := h.open(ctx); err != nil {
			return err
		}
	}
	if len(setAside) == 0 {
		return nil
	}
	return launcherError(s.Job.ExchangeCards())
}
