package main

import (
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
)

func TestTheModelIsComparedWithTheSetNodes(t *testing.T) {
	all, err := loadResults(repository + "/" + publishedFile)
	must(t, err)
	nodes, _ := findSet(nodesSet)
	s := setResult{set: nodes}
	for _, name := range []string{"bcast", "ibcast"} {
		s.Rows = append(s.Rows, timed(benchCase{name, 6e6}, map[program][]float64{mica: {96_000}}))
	}
	all.put(s)
	text, err := all.besideModel(t.Context())
	must(t, err)
	// The link alone needs 48 ms, less its burst.
	cells := strings.Fields(strings.ReplaceAll(text[strings.Index(text, "| bcast"):], "|", ""))
	if len(cells) != 6 || cells[3] < "46000" || cells[3] > "72000" || cells[4] != "96000" {
		t.Errorf("got\n%s", text)
	}

	all.put(setResult{set: set{Name: "tcp"}})
	if _, err := all.besideModel(t.Context()); err == nil || !strings.Contains(err.Error(), "set tcp") {
		t.Errorf("without the set tcp, got %v", err)
	}
}

func TestASweepFindsWhatAThresholdLoses(t *testing.T) {
	s := sweep{param: "pipeline_threshold", values: extremes, operations: []coll.Operation{coll.Bcast}, sizes: []int{256 * kib}}
	trials, err := s.run(t.Context())
	must(t, err)
	for _, trial := range trials {
		if own, pipelined, byLevels := trial.losses[0], trial.losses[1], trial.losses[2]; own != 1 || pipelined != 1 || byLevels < 1.2 {
			t.Errorf("%s: the losses are %v, want some only without the pipeline", trial.label, trial.losses)
		}
	}
	if len(trials) != len(sweptShapes) {
		t.Errorf("%d trials for %d shapes", len(trials), len(sweptShapes))
	}
}
