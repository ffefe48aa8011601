package main

import (
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func sample() *results {
	shm := setResult{set: sets[0], Rows: []row{
		// The ratios are 2, 0.5 and 0.5; that of the medians would be 1.
		{benchCase{"pingpong", 8}, "us", map[program][]float64{mica: {2, 1, 3}, openMPI: {1, 9, 6}, mpich: {5, 2, 9}}},
		{benchCase{"stream", 8}, "us", map[program][]float64{mica: {8, 8, 8}, openMPI: {1, 1, 1}, mpich: {3, 3, 3}}},
	}}
	shm.Rounds = 3
	plots := shm
	plots.Name, plots.MeanTarget, plots.Rows = plotsSet, 0, nil
	for _, c := range plottedCases() {
		plots.Rows = append(plots.Rows, row{c, "us", shm.Rows[0].Values})
	}
	return &results{FormatVersion: formatVersion, Sets: []setResult{shm, plots}}
}

func TestRatiosAreTakenWithinARound(t *testing.T) {
	all := sample()
	if sc, _ := all.Sets[0].score(); math.Abs(sc.mean-2) > 1e-9 || sc.worst != 8 || sc.worstCase.Benchmark != "stream" {
		t.Errorf("shm scores %+v", sc)
	}
	first, _ := all.borrow(sets[1])
	if sc, _ := first.score(); sc.mean != 0.5 || len(first.Rows) != 1 {
		t.Errorf("first scores %+v", sc)
	}
}

func TestSavedResultsRewriteOnlyTheMarkedPart(t *testing.T) {
	dir := t.TempDir()
	saved, path := filepath.Join(dir, "results.json"), filepath.Join(dir, page)
	must(t, sample().save(saved))
	all, err := loadResults(saved)
	must(t, err)
	must(t, os.WriteFile(path, []byte("no markers"), 0o600))
	if err := all.updateDocs(dir); err == nil || !strings.Contains(err.Error(), beginMarker) {
		t.Errorf("a page without markers: %v", err)
	}
	must(t, os.WriteFile(path, []byte("before\n"+beginMarker+"\nstale\n"+endMarker+"\nafter\n"), 0o600))
	must(t, all.updateDocs(dir))
	got, err := os.ReadFile(path)
	must(t, err)
	if want := "before\n" + beginMarker + "\n\n" + sample().markdown() + "\n" + endMarker + "\nafter\n"; string(got) != want || !strings.Contains(want, "0.75: **missed**") {
		t.Errorf("the page reads:\n%s", got)
	}
	for _, c := range charts {
		file, err := os.Open(filepath.Join(dir, c.file))
		must(t, err)
		_, err = png.Decode(file)
		must(t, err)
		must(t, file.Close())
	}

	all.Sets[0].Rows[0].Values[mpich] = nil
	must(t, all.save(saved))
	if _, err := loadResults(saved); err == nil {
		t.Error("results with a hole were loaded")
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
		{"--sets shm", mica, "mpirun -n 2 --bind-to core mpibench --format csv"},
		{"--sets shm --unbound", mica, "mpirun -n 2 --bind-to none mpibench --format csv"},
		{"--sets shm --unbound", mpich, "env UCX_TLS=sm,self mpich/bin/mpiexec -n 2 -bind-to core twin-mpich"},
		{"--sets shm --ranks 5", mica, "mpirun -n 5 --bind-to none mpibench --format csv"},
		{"--sets tcp", mica, "mpirun -n 2 --bind-to core --mca btl tcp mpibench --format csv"},
		{"--sets crowded", mica, "taskset -c 4,5 mpirun -n 8 --bind-to none mpibench --format csv"},
		{"--sets goroutines", processes, "mpirun -n 2 --bind-to none --mca coll ^sm mpibench --format csv"},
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
	for _, flags := range []string{"--sets fast", "--cases gather", "--cases bcast:12", "--rounds 0", "--ranks 1", "--load x --rounds 2", "bcast"} {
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
