package colltest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// series is the jobs of one check, and what they have found.
type series struct {
	Suite
	component string
	opts      []mpi.Option

	checkers []*checker // of every job that ended
	left     tally
	warning  error // about a placement that could not start
}

// run deals the trials to the placements. Those that fell to one where the component
// declines then go to another where it serves.
func (s *series) run() error {
	placements := placementsOf(slices.Max(s.Ranks), s.opts)
	served := make([]tally, len(placements))
	for i, p := range placements {
		var err error
		if served[i], err = s.runJob(p); err != nil {
			return err
		}
	}
	for i, p := range placements {
		if slices.ContainsFunc(slices.Collect(maps.Keys(served[i])), func(key string) bool { return s.left[key] > 0 }) {
			if _, err := s.runJob(placement{p.nodes, 1}); err != nil {
				return err
			}
		}
	}
	return s.unserved(s.checkers)
}

// runJob returns the tally of the slots that the component served.
func (s *series) runJob(p placement) (tally, error) {
	checkers, opts := s.newCheckers(p, slices.Max(s.Ranks)), s.optionsFor(p)
	hung, err := runWatched(checkers, s.Timeout, opts, func(k *checker) error { return k.checkFamily(k.world) })
	if hung {
		return nil, err // the checkers may still be running
	}
	// An earlier job ran with these options, so they may hold only on one node, as a list of btls does.
	if len(s.checkers) > 0 && err != nil && !connected(len(checkers), opts) {
		s.warning = fmt.Errorf("not checked on several nodes, where no job runs with these options: %w", err)
		return nil, nil
	}
	s.checkers = append(s.checkers, checkers...)
	// Rank 0 is in every setting.
	maps.Copy(s.left, checkers[0].left)
	return checkers[0].left, err
}

func (s *series) newCheckers(p placement, ranks int) []*checker {
	checkers := make([]*checker, ranks)
	for rank := range checkers {
		checkers[rank] = &checker{Suite: s.Suite, component: s.component, placement: p, leftBefore: s.left, left: tally{}}
	}
	return checkers
}

func (s *series) optionsFor(p placement) []mpi.Option {
	// Sockets between the nodes would make a check several times as long.
	return append([]mpi.Option{mpi.WithNodes(p.nodes...), mpi.WithParam("btl_inproc_across_nodes", "true")}, s.opts...)
}

// connected reports whether every rank of a job would reach every other. The
// component under test has no say in that.
func connected(ranks int, opts []mpi.Option) bool {
	return mpi.Run(ranks, func(world *mpi.Comm) error {
		for peer := range ranks {
			if world.Transport(peer) == "" {
				return errors.New("no transport")
			}
		}
		return nil
	}, append(opts, mpi.WithParam("coll", "libnbc"))...) == nil
}

// unserved reports the first operation that the suite names and no checker saw served.
func (s Suite) unserved(checkers []*checker) error {
	if !slices.ContainsFunc(checkers, func(k *checker) bool { return len(k.served) > 0 }) {
		return errors.New("it serves none of the slots checked: is it included, and is its priority the highest?")
	}
	for _, op := range s.Operations {
		if !slices.ContainsFunc(checkers, func(k *checker) bool { return slices.Contains(k.served, op) }) {
			return fmt.Errorf("it serves %v in none of the forms checked", op)
		}
	}
	return nil
}
