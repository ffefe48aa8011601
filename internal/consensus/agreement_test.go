package consensus

import (
	"errors"
	"flag"
	"math/bits"
	"reflect"
	"testing"
)

var seeds = flag.Uint64("seeds", 5000, "how many interleavings to explore")

// explore returns the first fault among the seeded runs of 1 to 16 members.
func explore(cut bool, flaw func(*Agreement, int32), counts func(error) bool) (seed uint64, err error) {
	for seed := range *seeds {
		size := int(1 + seed%16)
		s := newSimulation(seed, size, int(seed/16)%(size+1), cut)
		s.flaw = flaw
		if err := s.run(); counts(err) {
			return seed, err
		}
	}
	return 0, nil
}

func isFault(err error) bool { return err != nil }

func TestSurvivorsAgreeWhoeverDies(t *testing.T) {
	if seed, err := explore(false, nil, isFault); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
}

func TestOnlyOneSideOfACutGoesOn(t *testing.T) {
	if seed, err := explore(true, nil, isFault); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
}

func TestSimulationCatchesPlantedFlaws(t *testing.T) {
	for name, flaw := range map[string]func(*Agreement, int32){
		"an orphan contributes again though it has the decision": func(a *Agreement, lost int32) {
			if parent, _ := a.tree(); parent == lost {
				a.decision = nil
			}
		},
		"a parent does not wait for the children of a lost child": func(a *Agreement, lost int32) {
			for _, orphan := range a.appendLivingBelow(nil, lost) {
				a.neighbor(orphan).contributed = true
			}
		},
	} {
		if _, err := explore(false, flaw, func(err error) bool { return errors.Is(err, errDisagreement) }); err == nil {
			t.Errorf("no disagreement was found when %s", name)
		}
	}
}

func TestCostIsLogarithmicWhenNobodyDies(t *testing.T) {
	for _, size := range []int{1, 2, 3, 16, 100, 256} {
		s := newSimulation(1, size, 0, false)
		if err := s.run(); err != nil {
			t.Fatal(err)
		}
		steps := 0
		for _, m := range s.members {
			steps = max(steps, m.decidedAt)
		}
		if most := 2 * bits.Len(uint(size-1)); steps > most || s.messages != 4*(size-1) {
			t.Errorf("%d members take %d steps and %d messages, want at most %d and %d", size, steps, s.messages, most, 4*(size-1))
		}
	}
}

func TestValueSurvivesEncoding(t *testing.T) {
	want := &Value{Flags: [2]uint64{14, 1 << 63}, Least: 7, Note: "why", Acknowledged: Set{1}, Losses: Losses{Set{1, 5, 9}, Set{5, 9}, Set{9}}}
	if got := Decode(want.Append(nil)); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
