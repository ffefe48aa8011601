package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// timed is a verdict whose rounds all agree, with the default at 10 µs.
func timed(bytes int, algorithm string, best, current float64) verdict {
	rounds := func(us float64) []float64 { return slices.Repeat([]float64{us}, 7) }
	return verdict{
		sizes: []int{bytes}, best: candidate{algorithm: algorithm},
		bestTimes: rounds(best), defaultTimes: rounds(10), currentTimes: rounds(current),
	}
}

func TestWhichVerdictsBecomeRules(t *testing.T) {
	erratic := timed(8, "ring", 5, 10)
	erratic.bestTimes[0], erratic.bestTimes[1] = 11, 11
	for name, tc := range map[string]struct {
		current  string
		verdicts []verdict
		want     []bool
	}{
		"a gain, and noise":         {"tuned", []verdict{timed(8, "ring", 5, 10), timed(64, "ring", 9.7, 10)}, []bool{true, false}},
		"two rounds lost":           {"tuned", []verdict{erratic}, []bool{false}},
		"sm is faster overall":      {"sm", []verdict{timed(8, "ring", 5, 1), timed(64, "ring", 5, 10)}, []bool{false, false}},
		"sm is slower overall":      {"sm", []verdict{timed(8, "ring", 10, 9), timed(64, "ring", 5, 10)}, []bool{false, true}},
		"even the default beats sm": {"sm", []verdict{timed(8, "ring", 11, 20), timed(64, "ring", 10, 20)}, []bool{false, true}},
	} {
		if got := (tuning{current: tc.current, verdicts: tc.verdicts}).ruled(); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestRulesSteerTheirOwnSizesAndRanksOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.json")
	// None is a default at these sizes.
	chosen := map[coll.Operation]string{coll.Allreduce: "rabenseifner", coll.Allgather: "sparbit", coll.Allgatherv: "sparbit", coll.ReduceScatter: "butterfly"}
	file := newRulesFile()
	for op, algorithm := range chosen {
		rules := tuning{op, 3, tunedComponent, []verdict{
			timed(64, algorithm, 10, 10), timed(256, algorithm, 5, 10), timed(1024, algorithm, 5, 10), timed(4096, algorithm, 10, 10),
		}}.rules()
		if len(rules) != 1 {
			t.Fatalf("%v: neighbors did not merge: %+v", op, rules)
		}
		file.add(op, 3, rules)
	}
	if err := mpi.Run(1, func(self *mpi.Comm) error { return file.save(path, self) }); err != nil {
		t.Fatal(err)
	}
	for _, ranks := range []int{2, 3, 4} {
		err := mpi.Run(ranks, func(world *mpi.Comm) error {
			for op, algorithm := range chosen {
				for bytes, covered := range map[int]bool{128: false, 136: true, 2048: true, 2056: false} {
					if got := algorithmAt(world, op, bytes); (got == algorithm) != (covered && ranks == 3) {
						t.Errorf("%v of %d bytes on %d ranks runs %s", op, bytes, ranks, got)
					}
				}
			}
			return nil
		}, mpi.WithParam(rulesParam, path))
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestCandidatesAreThoseThatWouldRun(t *testing.T) {
	err := mpi.Run(3, func(world *mpi.Comm) error {
		described := world.Session().Params()
		for _, tc := range []struct {
			op      coll.Operation
			bytes   int
			in, out []string
		}{
			{coll.Barrier, 0, []string{"linear", "tree"}, []string{"two_proc", "ignore"}},
			{coll.Allreduce, 8, []string{"recursive_doubling"}, []string{"rabenseifner"}},
			{coll.Bcast, 64 << 10, []string{"pipeline", "pipeline/8k", "chain/8k"}, []string{"pipeline/64k", "scatter_allgather/8k"}},
		} {
			var field []string
			for _, cand := range candidatesOf(tc.op, described) {
				comm, err := world.Dup(cand.info(tc.op, untunedInfo(described)))
				if err != nil {
					return err
				}
				if (&comparison{op: tc.op}).canRun(variant{cand, comm}, []int{tc.bytes}) {
					field = append(field, cand.String())
				}
			}
			for _, name := range slices.Concat(tc.in, tc.out) {
				if slices.Contains(field, name) != slices.Contains(tc.in, name) {
					t.Errorf("%v: wrong about %s in %v", tc.op, name, field)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTuneWritesAFileThatLoads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.json")
	out := succeed(t, 3, "tune", "--sizes", "8,9000", "-o", path, "--mca", "coll_tuned_barrier_algorithm", "double_ring")
	if strings.Count(out, ", 3 ranks\n") != 14 || strings.Contains(out, "0         double_ring") {
		t.Errorf("want 14 operations, and no forced algorithm taken for the default:\n%s", out)
	}
	succeed(t, 3, "--mca", rulesParam, path, "--validate", "--sizes", "8,9000", "allreduce", "bcast", "scan")
}

func TestAFailureLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "rules.json")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	file := newRulesFile()
	file.add(coll.Bcast, 2, []rule{{MinBytes: 9, MaxBytes: new(1), Algorithm: "chain"}})
	if err := mpi.Run(1, func(self *mpi.Comm) error { return file.save(path, self) }); !errors.Is(err, mpi.ErrArg) {
		t.Errorf("saving a bad rule: %v", err)
	}
	text, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(dir); string(text) != "old" || len(left) != 1 {
		t.Errorf("the file holds %q, among %v", text, left)
	}
}

func TestTuneRefusesBeforeTiming(t *testing.T) {
	out, err := mpibench(2, "tune", "-o", filepath.Join(t.TempDir(), "rules.json"), "--mca", "coll_adapt_priority", "100", "barrier", "bcast:8")
	if out != "" || err == nil || !strings.Contains(err.Error(), "adapt serves bcast") {
		t.Errorf("got %v, after:\n%s", err, out)
	}
}
