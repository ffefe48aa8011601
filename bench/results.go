package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
)

const formatVersion = 1

// results is every figure of a run, as it is saved.
type results struct {
	FormatVersion int                `json:"format_version"`
	Machine       machine            `json:"machine"`
	Go            string             `json:"go"`
	Versions      map[program]string `json:"versions"`
	Sets          []setResult        `json:"sets"`
}

type setResult struct {
	set
	Bound    []program `json:"bound,omitempty"`    // whose ranks had a core each
	Borrowed bool      `json:"borrowed,omitempty"` // its rows are another set's too
	Rows     []row     `json:"rows"`
}

type row struct {
	benchCase
	Unit   string                `json:"unit"`
	Values map[program][]float64 `json:"values"` // one for each round
}

func (all *results) save(path string) error {
	text, err := json.MarshalIndent(all, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func loadResults(path string) (*results, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	all := new(results)
	if err := json.Unmarshal(text, all); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if all.FormatVersion != formatVersion || len(all.Sets) == 0 {
		return nil, fmt.Errorf("%s is not a file of format version %d from --save", path, formatVersion)
	}
	for _, s := range all.Sets {
		if !s.complete() {
			return nil, fmt.Errorf("%s: set %s lacks a figure for some program, case or round", path, s.Name)
		}
	}
	return all, nil
}

func (s setResult) complete() bool {
	for _, r := range s.Rows {
		for _, p := range s.Programs {
			if p.measures(r.benchCase) && len(r.Values[p]) != s.Rounds {
				return false
			}
		}
	}
	return s.Rounds > 0 && len(s.Programs) > 1 && len(s.Rows) > 0
}

func (all *results) find(name string) (setResult, bool) {
	for _, s := range all.Sets {
		if s.Name == name {
			return s, true
		}
	}
	return setResult{}, false
}

// borrow answers a set from the one that it is part of, if that has been measured.
func (all *results) borrow(s set) (setResult, bool) {
	whole, found := all.find(s.partOf)
	s.Programs = whole.Programs
	rows := slices.DeleteFunc(slices.Clone(whole.Rows), func(r row) bool { return !slices.Contains(s.cases, r.benchCase) })
	return setResult{set: s, Bound: whole.Bound, Borrowed: true, Rows: rows}, found
}

// ratio is the median, over the rounds, of the first program's time divided by
// the best of the others in that round. Only times have one.
func (r row) ratio(programs []program) (_ float64, isTime bool) {
	if r.Unit != "us" {
		return 0, false
	}
	var ratios []float64
	for round, own := range r.Values[programs[0]] {
		best := math.Inf(1)
		for _, rival := range programs[1:] {
			best = min(best, r.Values[rival][round])
		}
		ratios = append(ratios, own/best)
	}
	return median(ratios), true
}

// A score sums up a set's ratios.
type score struct {
	mean, worst float64
	worstCase   benchCase
}

func (s setResult) score() (sc score, hasTimes bool) {
	var logSum, n float64
	for _, r := range s.Rows {
		if ratio, isTime := r.ratio(s.Programs); isTime {
			logSum, n = logSum+math.Log(ratio), n+1
			if ratio > sc.worst {
				sc.worst, sc.worstCase = ratio, r.benchCase
			}
		}
	}
	sc.mean = math.Exp(logSum / n)
	return sc, n > 0
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
