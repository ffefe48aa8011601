package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func timed(c benchCase, values map[program][]float64) row {
	return row{benchCase: c, Unit: "us", Values: values}
}

func sample() *results {
	shm := setResult{set: sets[0], PeerHugePages: true, Rows: []row{
		// The ratios are 2, 0.5 and 0.5; that of the medians would be 1.
		timed(benchCase{"pingpong", 8}, map[program][]float64{mica: {2, 1, 3}, openMPI: {1, 9, 6}, mpich: {5, 2, 9}}),
		timed(benchCase{"stream", 8}, map[program][]float64{mica: {8, 8, 8}, openMPI: {1, 1, 1}, mpich: {3, 3, 3}}),
	}}
	shm.Rounds = 3
	plots := shm
	plots.Name, plots.MeanTarget, plots.Rows = plotsSet, 0, nil
	for _, c := range plottedCases() {
		plots.Rows = append(plots.Rows, timed(c, shm.Rows[0].Values))
	}
	return &results{FormatVersion: formatVersion, setup: setup{Machine: machine{CPU: "Z80", Cores: 2}}, Sets: []setResult{shm, plots}}
}

func TestRatiosAreTakenWithinARound(t *testing.T) {
	shm := sample().Sets[0]
	if sc, _ := shm.score(); math.Abs(sc.mean-2) > 1e-9 || sc.worst != (caseRatio{benchCase{"stream", 8}, "", 8}) {
		t.Errorf("shm scores %+v", sc)
	}
	first := shm.part(sets[1])
	if sc, _ := first.score(); sc.mean != 0.5 || len(first.Rows) != 1 {
		t.Errorf("first scores %+v", sc)
	}
}

func TestSpreadIsTheSignTestsInterval(t *testing.T) {
	// The ranks that bound a median's 95% confidence interval, from the binomial distribution.
	for n, want := range map[int][2]float64{1: {1, 1}, 5: {1, 5}, 8: {1, 8}, 9: {2, 8}, 20: {6, 15}, 30: {10, 21}, 100: {40, 61}} {
		var values []float64
		for i := range n {
			values = append(values, float64(n-i))
		}
		if low, high := spread(values); [2]float64{low, high} != want {
			t.Errorf("%d values: %v to %v, want %v", n, low, high, want)
		}
	}
}

func TestRoundsShareTheTime(t *testing.T) {
	seconds := []time.Duration{1, 5, 2}
	for limit, want := range map[time.Duration][]int{
		0:  {0, 1, 2, 0, 1, 0, 1},
		1:  {0, 1, 2},
		13: {0, 1, 2, 0, 0},
		14: {0, 1, 2, 0, 1},
	} {
		now := time.Unix(0, 0)
		plan := roundPlan{rounds: []int{3, 3, 1}, now: func() time.Time { return now }}
		if limit > 0 {
			plan.deadline = now.Add(limit * time.Second)
		}
		var got []int
		for i := range plan.turns {
			got, now = append(got, i), now.Add(seconds[i]*time.Second)
		}
		if !slices.Equal(got, want) {
			t.Errorf("in %d s the turns are %v, want %v", limit, got, want)
		}
	}
}

func TestAnotherBuildRunsAsThisOneDoes(t *testing.T) {
	o, err := parseOptions([]string{"--against", repository, "--time", "1m"})
	must(t, err)
	l := launcher{toolbox: &toolbox{}, machine: machine{Cores: 2}}
	var names []string
	for _, s := range o.sets {
		names = append(names, s.Name)
		own, other := strings.Join(l.command(s, s.Programs[0]), " "), strings.Join(l.command(s, baseline), " ")
		if len(s.Programs) != 2 || other == own || other != strings.ReplaceAll(own, "tree/", "base/") {
			t.Errorf("%s runs %v:\n%s\n%s", s.Name, s.Programs, own, other)
		}
	}
	if got := strings.Join(names, " "); got != "shm tcp crowded goroutines waiting" {
		t.Errorf("the sets are %s", got)
	}

	s := setResult{set: o.sets[0], Rows: []row{
		timed(benchCase{"bcast", 8}, map[program][]float64{mica: {1.1, 2.4, 1.04}, baseline: {1, 2, 1}}),
		timed(benchCase{"bcast", 16}, map[program][]float64{mica: {1.1, 1.8, 1.05}, baseline: {1, 2, 1}}),
	}}
	s.Rounds = 3
	text := (&results{Sets: []setResult{s}}).markdown()
	for _, want := range []string{"| 1.075 ", "1.03: **missed**", "| **1.100** | **1.040 to 1.200** |", "| **1.050** | 0.900 to 1.100 "} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestAPlainRunDrawsThePlots(t *testing.T) {
	o, err := parseOptions(nil)
	must(t, err)
	if len(o.sets) != len(sets) {
		t.Errorf("it measures %d of the %d sets", len(o.sets), len(sets))
	}
	dir := t.TempDir()
	saved := filepath.Join(dir, "results.json")
	must(t, sample().save(saved))
	must(t, run(t.Context(), []string{"--load", saved}))
	for _, c := range charts {
		_, err := os.Stat(filepath.Join(dir, c.file))
		must(t, err)
	}
}

func TestCommands(t *testing.T) {
	for _, tc := range []struct {
		flags string
		p     program
		want  string
	}{
		{"--sets shm", mica, "tree/mpirun -n 2 --bind-to core tree/mpibench --format csv"},
		{"--sets shm --unbound", mica, "tree/mpirun -n 2 --bind-to none tree/mpibench --format csv"},
		{"--sets shm --unbound", mpich, "env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 UCX_TLS=sm,self mpich/bin/mpiexec -n 2 -bind-to core twin-mpich"},
		{"--sets shm --ranks 5", mica, "tree/mpirun -n 5 --bind-to none tree/mpibench --format csv"},
		{"--sets tcp", mica, "tree/mpirun -n 2 --bind-to core --mca btl tcp tree/mpibench --format csv"},
		{"--sets shm", openMPI, "env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 openmpi/bin/mpirun -n 2 --bind-to core " +
			"--allow-run-as-root --mca pml ob1 --mca btl self,sm twin-openmpi"},
		{"--sets rate --cases rate_8", openMPI, "env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 openmpi/bin/mpirun -n 2 --bind-to core " +
			"--allow-run-as-root --mca pml ob1 --mca mpi_yield_when_idle 1 --mca btl self,sm twin-openmpi"},
		{"--sets abi", fromC, "env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 tree/mpirun -n 2 --bind-to core tree/twin"},
		{"--sets abi --against ..", baseline, "env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 base/mpirun -n 2 --bind-to core base/twin"},
		{"--sets unbound", unbound, "tree/mpirun -n 2 --bind-to none tree/mpibench --format csv"},
		{"--sets unbound", mica, "tree/mpirun -n 2 --bind-to core tree/mpibench --format csv"},
		{"--sets crowded", mica, "taskset -c 4,5 tree/mpirun -n 8 --bind-to none tree/mpibench --format csv"},
		{"--sets goroutines", processes, "tree/mpirun -n 2 --bind-to none --mca coll ^sm tree/mpibench --format csv"},
	} {
		o, err := parseOptions(strings.Fields(tc.flags))
		must(t, err)
		l := launcher{toolbox: &toolbox{}, machine: machine{Cores: 4, cpus: []string{"4", "5", "6", "7"}}, unbound: o.unbound}
		if got := strings.Join(l.command(o.sets[0], tc.p), " "); got != tc.want {
			t.Errorf("%s, %s:\n got %s\nwant %s", tc.flags, tc.p, got, tc.want)
		}
	}
}

func TestChoosingCases(t *testing.T) {
	o, err := parseOptions([]string{"--sets", "tcp", "--cases", "bcast,gather:3k,bcast:8"})
	must(t, err)
	if got := o.sets[0].cases; !slices.Equal(got, []benchCase{{"bcast", 8}, {"bcast", mib}, {"gather", 3072}}) {
		t.Errorf("cases %v", got)
	}
	for _, flags := range []string{
		"--sets fast", "--cases gater", "--cases bcast:12", "--rounds 0", "--ranks 1", "--load x --rounds 2", "bcast",
		"--time 0s", "--model guess", "--model scale --sets shm", "--batch-time 1ns", "--against twin", "--against .. --docs", "--load x --against ..",
	} {
		if _, err := parseOptions(strings.Fields(flags)); err == nil {
			t.Errorf("%s was accepted", flags)
		}
	}
}

func TestAJobMustAnswerWhatWasAsked(t *testing.T) {
	const heading = "benchmark,bytes,ranks,calls,value,unit\n"
	for text, good := range map[string]bool{
		heading + "bcast,8,2,64,1.5,us\n":  true,
		heading + "bcast,8,1,64,1.5,us\n":  false,
		heading + "bcast,16,2,64,1.5,us\n": false,
		heading:                            false,
	} {
		r := &row{benchCase: benchCase{"bcast", 8}, Values: map[program][]float64{}}
		if err := record([]*row{r}, mica, 2, text); (err == nil) != good || good && r.Values[mica][0] != 1.5 {
			t.Errorf("%q gave %v, %v", text, r.Values, err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
