package main

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWireRatios(t *testing.T) {
	nodes, _ := findSet("nodes")
	s := setResult{set: nodes}
	s.Rounds = 1
	for _, r := range []struct {
		benchCase
		microseconds, crossed, wantTime, wantCrossed float64
	}{
		{benchCase{"iallreduce", 6e6}, 144_000, 36e6, 2, 1},
		{benchCase{"bcast", 6e6}, 48_000, 27e6, 1, 1.5},
		{benchCase{"allgather", 5e5}, 45_000, 18e6, 1.25, 1},
		{benchCase{"allreduce", 16}, 500, 0, 0, 0},
	} {
		row := timed(r.benchCase, map[program][]float64{mica: {r.microseconds}, openMPI: {1e5}})
		row.Placement, row.CrossedBytes = roundRobin, r.crossed
		if time, crossed := s.wire(row); math.Abs(time-r.wantTime) > 1e-9 || crossed != r.wantCrossed {
			t.Errorf("%v: wire %v and bytes %v, want %v and %v", r.benchCase, time, crossed, r.wantTime, r.wantCrossed)
		}
		s.Rows = append(s.Rows, row)
	}
	saved := filepath.Join(t.TempDir(), "results.json")
	must(t, (&results{FormatVersion: formatVersion, Sets: []setResult{s}}).save(saved))
	all, err := loadResults(saved)
	must(t, err)
	text := strings.Join(strings.Fields(all.markdown()), " ")
	for _, want := range []string{
		"2.00 (iallreduce 6 MB, round-robin). Target 1.5: **missed**", "1.50 (bcast 6 MB, round-robin). Target 1.1: **missed**",
		"| bcast 6 MB, round-robin | µs | 48000 | 100000 | 0.48 | 1.00 | **1.50** |",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestASetWhoseHostsCannotBeMadeIsSkipped(t *testing.T) {
	nodes, _ := findSet("nodes")
	obstacle := errors.New("no root")
	if left, err := runnable([]set{sets[0], nodes}, obstacle); err != nil || len(left) != 1 || left[0].Name != shmSet {
		t.Errorf("got %v and %v, want the other set", left, err)
	}
	if _, err := runnable([]set{nodes}, obstacle); !errors.Is(err, obstacle) {
		t.Errorf("with nothing else to measure, got %v", err)
	}
}

func TestBothLibrariesRunOnHosts(t *testing.T) {
	if err := canMakeHosts(); err != nil {
		t.Skip(err)
	}
	skipWithoutPeers(t)
	o, err := parseOptions([]string{
		"--sets", "nodes", "--ranks", "3", "--cases", "gather:400k", "--rounds", "1", "--batch-time", "1us", "--save", os.DevNull,
	})
	must(t, err)
	all, err := measureAll(t.Context(), o)
	must(t, err)
	s := all.Sets[0]
	for _, r := range s.Rows {
		// With a rank on each host, a gather's tree forwards a block at most.
		if _, crossed := s.wire(r); crossed < 1 || crossed > 1.5 || len(r.Values[openMPI]) != 1 {
			t.Errorf("%s: %.2f times the least bytes crossed, and the times are %v", r.label(), crossed, r.Values)
		}
	}
	if s.Ranks != 4 || len(s.Rows) != 2 {
		t.Errorf("%d rows on %d ranks, want both placements on 4", len(s.Rows), s.Ranks)
	}
}
