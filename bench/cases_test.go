package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// timedNames returns each benchmark that a set with a target has, once.
func timedNames() (names []string) {
	for _, s := range sets {
		for _, c := range s.cases {
			if s.MeanTarget > 0 && !slices.Contains(names, c.Benchmark) {
				names = append(names, c.Benchmark)
			}
		}
	}
	return names
}

func TestSomeSetHasEachOfMpibenchsCalls(t *testing.T) {
	text, err := output(t.Context(), "go", "run", "-C", repository, "./cmd/mpibench",
		"--goroutines", "2", "--batch-time", "1ns", "--format", "csv", "all:8", "others:8")
	must(t, err)
	lines := strings.Fields(text)[1:]
	for _, line := range lines {
		fields := strings.Split(line, ",")
		if name := fields[0]; !slices.Contains(timedNames(), name) || sizeless(name) != (fields[1] == "0") {
			t.Errorf("no set has %s, or none gives it the right size", line)
		}
	}
	if len(lines) < 22*3 {
		t.Errorf("mpibench gave only\n%s", text)
	}
}

func skipWithoutPeers(t *testing.T) {
	tools, err := newToolbox()
	must(t, err)
	must(t, os.Remove(tools.bin))
	for p := range peers {
		if _, err := os.Stat(tools.installed(p, "bin", "mpiexec")); err != nil {
			t.Skipf("%s is not installed: %v", p, err)
		}
	}
}

// Both mpibench and the twin fail a job whose calls deliver a wrong element.
func TestTheTwinHasEveryBenchmark(t *testing.T) {
	skipWithoutPeers(t)
	saved, cases := filepath.Join(t.TempDir(), "results.json"), strings.Join(timedNames(), ":1000,")+":1000"
	o, err := parseOptions([]string{"--sets", "shm", "--cases", cases, "--rounds", "1", "--batch-time", "1us", "--save", saved})
	must(t, err)
	_, err = measureAll(t.Context(), o)
	must(t, err)
	all, err := loadResults(saved)
	must(t, err)
	if got := len(all.Sets[0].caseRatios()); got != len(timedNames()) {
		t.Errorf("%d ratios for %d benchmarks", got, len(timedNames()))
	}
}
