package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mica-mpi/mica/internal/launch"
)

// twoPackages has four cores in each package and two under each level 3 cache.
// Core n has the CPUs 2n and 2n+1.
var twoPackages = machine{
	cores:       func() int { return 8 },
	withinQuota: func(cores int) int { return cores },
	domains: func(level launch.Level) ([][]int, error) {
		cpus, _ := parseNumbers("0-15")
		width := map[launch.Level]int{launch.HardwareThread: 1, launch.L3Cache: 4, launch.NUMANode: 8, launch.Package: 8}[level]
		return slices.Collect(slices.Chunk(cpus, cmp.Or(width, 2))), nil
	},
}

// placeLine returns each rank's CPUs, with "*" for one that is not bound.
func placeLine(flags string) (string, error) {
	c, err := parseCommandLine(strings.Fields(flags+" true"), "")
	if err != nil {
		return "", err
	}
	placed, err := place(c.layout, c.programs, twoPackages)
	var ranks []string
	for _, cpus := range placed.cpus {
		ranks = append(ranks, cmp.Or(formatNumbers(cpus), "*"))
	}
	return strings.Join(ranks, " "), err
}

func TestPlacement(t *testing.T) {
	t.Chdir(t.TempDir())
	name, _ := os.Hostname()
	for file, text := range map[string]string{
		"bare": "localhost\n", "thrice": "localhost\nlocalhost\n\nlocalhost", "capped": "localhost max_slots=3",
		"slots": "\ufeff# mine\r\nme@LOCALHOST slots = 2 max-slots=4 # two\r\n", "mpich": "/* far:1\n*/ 127.0.0.1:3 // three", "mixed": "far slots=4\nlocalhost slots=4",
		"ranks": "rank 1=+n0 slot=1,3\nrank 0=localhost slot=1:0-1\nrank 2 = localhost slot=0:*",
	} {
		writeFile(t, file, text, 0o644)
	}
	for flags, want := range map[string]string{
		// Open MPI 5 gives these on the same topology.
		"-n 4 --bind-to core":                                "0-1 2-3 4-5 6-7",
		"-n 4 --map-by socket":                               "0-7 0-7 8-15 8-15",
		"-n 4 --map-by socket --bind-to core":                "0-1 2-3 8-9 10-11",
		"-n 4 --map-by socket --rank-by span --bind-to core": "0-1 8-9 2-3 10-11",
		"-n 3 --map-by numa --bind-to core":                  "0-1 2-3 8-9",
		"-n 3 --map-by l3cache":                              "0-3 4-7 8-11",
		"-n 4 --map-by slot --bind-to socket":                "0-7 0-7 0-7 0-7",
		"-n 3 --map-by hwthread --bind-to hwthread":          "0 1 2",
		"--map-by ppr:2:socket --bind-to core":               "0-1 2-3 8-9 10-11",
		"--map-by ppr:1:socket:pe=2":                         "0-3 8-11",
		"--npersocket 1":                                     "0-7 8-15",
		"--map-by slot:PE=2":                                 "0-3 4-7 8-11 12-15",
		"-n 4 --map-by socket:pe=2":                          "0-3 4-7 8-11 12-15",
		"--cpu-set 1,2":                                      "2-5 2-5",
		"-n 3 --map-by pe-list=5,1,2:ordered":                "10-11 2-3 4-5",
		// These have its number of ranks; it would also bind them.
		"-H localhost":   "*",
		"-H localhost:3": "* * *",
		"-H localhost,[::1]:2," + name + ".example": "* * * *",
		"-H localhost:*":                "* * * * * * * *",
		"--hostfile bare":               "* * * * * * * *",
		"--hostfile thrice":             "* * *",
		"--hostfile capped":             "* * *",
		"--hostfile slots":              "* *",
		"--hostfile mixed -H localhost": "*",
		"-N 2":                          "* *",
		"-N 2 -n 1":                     "*",
		"--use-hwthread-cpus":           "* * * * * * * * * * * * * * * *",

		"-f mpich":                              "* * *",
		"-H localhost:2 true : -H localhost:1":  "* * *",
		"-n 3 -H localhost":                     "* * *",
		"-n 3 --bind-to socket":                 "0-7 8-15 0-7",
		"-n 2 --map-by socket --bind-to none":   "* *",
		"-n 2 --map-by core:pe=3,oversubscribe": "0-5 6-11",
		"--cpu-list 4-5 --bind-to core":         "8-9 10-11",
		"--rankfile ranks":                      "8-11 2-3,6-7 0-7",
		"-n 1 --map-by rankfile:file=ranks":     "8-11",
	} {
		if got, err := placeLine(flags); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", flags, got, err, want)
		}
	}
	for flags, want := range map[string]string{
		"-n 5 --hostfile slots":      "max_slots of 4",
		"--hostfile mixed":           `mixed:1: "far" is another host`,
		"--hostfile ranks":           "ranks:1: want",
		"--rankfile bare":            "bare:1: want rank N=HOST",
		"-n 4 --rankfile ranks":      "no line for rank 3",
		"--cpu-set 8":                "there is no core 8",
		"--map-by slot:pe=9":         "cannot have 9 cores",
		"-n 5 --map-by ppr:2:socket": "room for 4 of 5",
	} {
		if _, err := placeLine(flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestAnyFlagsBindWithinTheCoreListOrAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		some := func(choices ...string) string { return rapid.SampledFrom(append(choices, "")).Draw(t, "flag") + " " }
		size := rapid.IntRange(1, 20).Draw(t, "size")
		flags := fmt.Sprintf("-n %d --cpu-set 6,1-3 ", size) +
			some("--map-by slot", "--map-by core", "--map-by hwthread", "--map-by socket", "--ppr 5:l3cache", "-N 20") +
			some("--cpus-per-proc 1", "--cpus-per-proc 3") + some("--rank-by span", "--rank-by fill") +
			some("--bind-to none", "--bind-to hwthread", "--bind-to numa", "--bind-to cpu-list:ordered")
		got, err := placeLine(flags)
		if err != nil && strings.Contains(err.Error(), "make room for") {
			return
		}
		cpus, listErr := parseNumbers(strings.ReplaceAll(got, " ", ","))
		outside := slices.ContainsFunc(cpus, func(cpu int) bool { return !slices.Contains([]int{1, 2, 3, 6}, cpu/2) })
		if err != nil || listErr != nil || outside || len(strings.Fields(got)) != size {
			t.Fatalf("%s: got %q, %v", flags, got, err)
		}
	})
}
