package ompiinfo_test

import (
	"runtime"
	"strings"
	"testing"
)

type explainedSlots []struct{ Slot, Component, Algorithm string }

func (slots explainedSlots) of(name string) string {
	for _, s := range slots {
		if s.Slot == name {
			return s.Component + " " + s.Algorithm
		}
	}
	return ""
}

func TestExplainShowsBothLevels(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("shm needs Linux")
	}
	flags := "--explain -n 22 --nodes 10"
	for _, mapBy := range []string{"slot", "node"} {
		got := decoded[struct {
			Nodes     int
			MapBy     string `json:"map_by"`
			Transport string
			Slots     explainedSlots
			Levels    []struct {
				Component, Name, Transport string
				Ranks                      int
				Slots                      explainedSlots
			}
		}](t, flags+" --map-by "+mapBy)
		if got.Nodes != 10 || got.MapBy != mapBy || got.Transport != "tcp" || got.Slots.of("allreduce") != "han two_level" || len(got.Levels) != 2 {
			t.Fatalf("by %s, got %+v", mapBy, got)
		}
		if l := got.Levels[0]; l.Component != "han" || l.Ranks != 10 || l.Transport != "tcp" || l.Slots.of("allreduce") != "tuned recursive_doubling" {
			t.Errorf("by %s, the first level is %+v", mapBy, l)
		}
		if l := got.Levels[1]; l.Ranks != 3 || l.Transport != "shm" || !strings.HasPrefix(l.Slots.of("bcast"), "sm ") {
			t.Errorf("by %s, the second level is %+v", mapBy, l)
		}
	}
	for format, want := range map[string]string{
		"":           `Level "across the nodes" of han. Processes: 10, over btl tcp.`,
		"--parsable": "explain:level:han:within a node:slot:ibcast:component:libnbc\n",
	} {
		if got := output(t, flags+" "+format); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if got := output(t, "--explain -n 4 --nodes 4"); strings.Contains(got, "Level") {
		t.Errorf("a rank on each node has levels:\n%s", got)
	}
}
