package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// tolerance is the ratio to another build from which a case counts as slower.
const tolerance = 1.03

// A choice is what the command line changes about the sets. Zero leaves a set's own.
type choice struct {
	names, cases  []string
	ranks, rounds int
	batchTime     time.Duration
	againstBuild  bool
}

func (c choice) defaultSets() (names []string) {
	for _, s := range sets {
		hasFixedCases := s.Name == plotsSet || s.Name == waitingSet || s.Name == firstSet
		if (s.guarded || !c.againstBuild) && (!hasFixedCases || len(c.cases) == 0) {
			names = append(names, s.Name)
		}
	}
	return names
}

func (c choice) sets() (chosen []set, err error) {
	for _, name := range c.names {
		if _, found := findSet(name); !found {
			return nil, fmt.Errorf("set %q is none of %s", name, strings.Join(setNames(), ", "))
		}
	}
	for _, s := range sets {
		if !slices.Contains(c.names, s.Name) {
			continue
		}
		if c.againstBuild {
			s = s.againstBuild()
		}
		s.Ranks, s.Rounds = cmp.Or(c.ranks, s.Ranks), min(c.rounds, cmp.Or(s.maxRounds, c.rounds))
		if s.Network != nil {
			s.Ranks += (s.Network.Hosts - s.Ranks%s.Network.Hosts) % s.Network.Hosts
		}
		s.batchTime = cmp.Or(c.batchTime, s.batchTime, standardBatch)
		if len(c.cases) > 0 {
			if s.cases, err = parseCases(c.cases, s.cases); err != nil {
				return nil, err
			}
		}
		if len(s.cases) > 0 {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("the sets %q hold none of the cases %q: give sizes, as in allreduce:4k", c.names, c.cases)
	}
	return chosen, nil
}

// againstBuild puts another build in place of the set's rivals. Builds differ by
// less than a machine drifts in a second, so they take turns after every case,
// and many short rounds do better than a few long ones.
func (s set) againstBuild() set {
	s.Programs = []program{s.Programs[0], baseline}
	s.About, _, _ = strings.Cut(s.About, " beside ")
	s.casesPerJob, s.batchTime = 1, shortBatch
	if s.MeanTarget > 0 {
		s.MeanTarget, s.WorstTarget = tolerance, tolerance
	}
	return s
}

func parseCases(words []string, own []benchCase) (cases []benchCase, err error) {
	for _, word := range words {
		found, err := parseCase(word, own)
		if err != nil {
			return nil, err
		}
		for _, c := range found {
			if !slices.Contains(cases, c) {
				cases = append(cases, c)
			}
		}
	}
	return cases, nil
}

func parseCase(word string, own []benchCase) ([]benchCase, error) {
	if other, found := findSet(word); found {
		return other.cases, nil
	}
	name, size, hasSize := strings.Cut(word, ":")
	if !hasSize {
		if !slices.ContainsFunc(sets, func(s set) bool { return len(named(s.cases, name)) > 0 }) {
			return nil, fmt.Errorf("no set has a case %q: for another of mpibench's benchmarks give a size, as in gather:4k", name)
		}
		return named(own, name), nil
	}
	bytes, err := parseSize(size)
	if err != nil {
		return nil, fmt.Errorf("case %s: %w", word, err)
	}
	if sizeless(name) {
		bytes = 0
	}
	return []benchCase{{name, bytes}}, nil
}
