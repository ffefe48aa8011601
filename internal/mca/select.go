package mca

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/params"
)

// MaxPriority is what any higher priority counts as.
const MaxPriority = 100

// Offer is a component's answer to a query. M is its framework's kind of module.
type Offer[M any] struct {
	// Declined, if not empty, is why the component does not serve.
	Declined string
	// Priority ranks the offers. A negative one declines.
	Priority int
	// Digests are hashes, by parameter name, of contents on which ranks must agree.
	Digests map[string]uint64
	// AlwaysEnables promises that Enable neither fails nor communicates.
	AlwaysEnables bool
	Module        M
}

// NoModule is the reason of a component that answers a query with nothing.
const NoModule = "it offers no module"

// Verdict is what became of a component: its offer, or only a reason in Declined.
type Verdict[M any] struct {
	Name string
	Offer[M]
}

func (v Verdict[M]) mayFailToEnable() bool { return v.Declined == "" && !v.AlwaysEnables }

// Selection is one choice among a framework's components, which have type C.
type Selection[C, M any] struct {
	Framework *Framework
	// Params has the list, and the parameters on which ranks must agree. Unless the
	// framework is Agreed it may be nil, for the session's.
	Params *params.Values
	// Group is the ranks that choose together. Only an Agreed framework needs it.
	Group Group
	// Settings are values outside the framework's parameters on which ranks must agree.
	Settings []Setting
	// Logger is warned of components that fail, with the attributes of Subject.
	Logger  *slog.Logger
	Subject slog.Attr

	// Query asks a component for its offer. An error is a decline, with a warning.
	Query func(name string, component C) (Offer[M], error)
	// Enable, if not nil, puts an offer to use: the best, or in a Layered framework
	// each, from the lowest priority up. If it fails on any rank, every rank calls
	// Disable and chooses again without that component; but an error that matches
	// errs.ErrProcFailed ends the selection.
	Enable func(*Verdict[M]) error
	// Disable undoes every Enable that has succeeded. It is needed if Enable is set.
	Disable func()
}

// Run returns a verdict for every component, lowest priority first and ties by
// name. In an Agreed framework it is collective over the group. Unless the ranks
// differ or a component fails, it takes one small exchange, and another if
// an Enable might have failed. After an error nothing is enabled.
func (s *Selection[C, M]) Run() ([]Verdict[M], error) {
	var failed map[string]string
	for {
		verdicts := s.query(failed)
		if s.Framework.Agreed {
			if err := s.agreeOnOffers(verdicts); err != nil {
				return nil, err
			}
		}
		slices.SortStableFunc(verdicts, func(a, b Verdict[M]) int { return cmp.Compare(a.Priority, b.Priority) })
		if s.Enable == nil {
			return verdicts, nil
		}

		failures, err := s.enable(verdicts)
		if err == nil && s.Framework.Agreed && slices.ContainsFunc(verdicts, Verdict[M].mayFailToEnable) {
			failures, err = s.Group.union(failures)
		}
		if err == nil && len(failures) == 0 {
			return verdicts, nil
		}
		if s.Disable(); err != nil {
			return nil, err
		}
		for name, why := range failures {
			if s.Group.Rank == 0 {
				s.warn(name, why)
			}
		}
		failed = merged(failed, failures)
	}
}

// Best returns the accepted offer of the highest priority among Run's verdicts, or nil.
func Best[M any](verdicts []Verdict[M]) *Verdict[M] {
	for i := len(verdicts) - 1; i >= 0; i-- {
		if verdicts[i].Declined == "" {
			return &verdicts[i]
		}
	}
	return nil
}

// LogBest is Best, and logs who declined and who was selected. It also returns the reasons
// for declining, for the error of a selection that has no offer.
func LogBest[M any](verdicts []Verdict[M], logger *slog.Logger) (best *Verdict[M], reasons string) {
	var declined []string
	for _, v := range verdicts {
		if v.Declined != "" {
			logger.Info("declined", "component", v.Name, "reason", v.Declined)
			declined = append(declined, v.Name+": "+v.Declined)
		}
	}
	if best = Best(verdicts); best != nil {
		logger.Info("selected", "component", best.Name, "priority", best.Priority)
	}
	return best, strings.Join(declined, "; ")
}

func (s *Selection[C, M]) query(failed map[string]string) []Verdict[M] {
	verdicts := make([]Verdict[M], len(s.Framework.Components))
	for i, c := range s.Framework.Components {
		verdicts[i] = Verdict[M]{c.Name, s.offerOf(c, failed[c.Name])}
	}
	return verdicts
}

func (s *Selection[C, M]) offerOf(c *Component, failure string) Offer[M] {
	if why := cmp.Or(s.Framework.Exclusion(c, s.Params), c.Unavailable, failure); why != "" {
		return Offer[M]{Declined: why}
	}
	component, ok := c.Instance.(C)
	if !ok {
		return Offer[M]{Declined: "its factory returned nil"}
	}
	offer, err := s.Query(c.Name, component)
	switch {
	case err != nil:
		offer.Declined = "its query failed: " + err.Error()
		s.warn(c.Name, offer.Declined)
	case offer.Declined != "":
	case offer.Priority < 0:
		offer.Declined = "its priority is negative"
	default:
		offer.Priority = min(offer.Priority, MaxPriority)
		return offer
	}
	return Offer[M]{Declined: offer.Declined}
}

// enable goes on after a failure, since the other ranks do, and later modules may
// communicate.
func (s *Selection[C, M]) enable(verdicts []Verdict[M]) (failures map[string]string, err error) {
	best := Best(verdicts)
	for i := range verdicts {
		v := &verdicts[i]
		if v.Declined != "" || !s.Framework.Layered && v != best {
			continue
		}
		switch err := s.Enable(v); {
		case errors.Is(err, errs.ErrProcFailed):
			return nil, err
		case err != nil:
			why := fmt.Sprintf("enabling it failed on world rank %d: %v", s.Group.WorldRank, err)
			failures = merged(failures, map[string]string{v.Name: why})
		}
	}
	return failures, nil
}

func (s *Selection[C, M]) warn(component, why string) {
	s.Logger.Warn("a "+s.Framework.Noun+" is skipped", "component", component, s.Subject, "reason", why)
}
