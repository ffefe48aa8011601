package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
)

const formatVersion = 1

// results is every figure of a run, as it is saved.
type results struct {
	FormatVersion int `json:"format_version"`
	setup
	Sets []setResult `json:"sets"`
}

// A setup is the hardware and software that gave some figures.
type setup struct {
	Machine  machine            `json:"machine"`
	Go       string             `json:"go"`
	Versions map[program]string `json:"versions"`
}

type setResult struct {
	set
	Setup         *setup    `json:"setup,omitempty"` // nil: the file's
	Bound         []program `json:"bound,omitempty"` // whose ranks had a core each
	PeerHugePages bool      `json:"peer_huge_pages,omitempty"`
	Borrowed      bool      `json:"borrowed,omitempty"` // its rows are another set's too
	Rows          []row     `json:"rows"`
}

type row struct {
	benchCase
	Placement placement             `json:"placement,omitempty"`
	Unit      string                `json:"unit"`
	Values    map[program][]float64 `json:"values"` // one for each round
	// Ratio is stored only where the rounds were not kept. Values then holds their medians.
	Ratio float64 `json:"ratio,omitempty"`
	// CrossedBytes is what one call of the first program put on the network, if it was counted.
	CrossedBytes float64 `json:"crossed_bytes,omitempty"`
}

func (r row) label() string { return r.labelAt(r.Placement) }

// Saving puts each row on one line. A JSON string cannot hold a line break, so neither
// pattern matches inside one.
var (
	indentedRow = regexp.MustCompile(`(?s)\{\n {5}"benchmark".*?\n {4}\}`)
	lineBreak   = regexp.MustCompile(`\n *`)
)

func (all *results) save(path string) error {
	text, err := json.MarshalIndent(all, "", " ")
	if err != nil {
		return err
	}
	text = indentedRow.ReplaceAllFunc(text, func(row []byte) []byte { return lineBreak.ReplaceAll(row, nil) })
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
		figures := s.Rounds
		if r.Ratio > 0 {
			figures = 1
		}
		for _, p := range s.Programs {
			if p.measures(r.benchCase) && len(r.Values[p]) != figures {
				return false
			}
			// A ratio of times needs every program's, and none can be 0.
			if r.isTime() && (len(r.Values[p]) == 0 || slices.Min(r.Values[p]) <= 0) {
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

// put replaces the set of that name, if there is one. A set without rows is left out.
func (all *results) put(s setResult) {
	all.Sets = slices.DeleteFunc(all.Sets, func(old setResult) bool { return old.Name == s.Name })
	if len(s.Rows) > 0 {
		all.Sets = append(all.Sets, s)
	}
	order := setNames()
	slices.SortStableFunc(all.Sets, func(a, b setResult) int {
		return cmp.Compare(slices.Index(order, a.Name), slices.Index(order, b.Name))
	})
}

// part answers a set whose cases are among this one's.
func (s setResult) part(of set) setResult {
	of.Programs, of.Ranks, of.Rounds = s.Programs, s.Ranks, s.Rounds
	s.set, s.Borrowed = of, true
	s.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(r row) bool { return !slices.Contains(of.cases, r.benchCase) })
	return s
}
