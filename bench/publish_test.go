package main

import (
	"errors"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

// emptyManual makes a source tree whose pages have markers, and that stores no results.
func emptyManual(t *testing.T) (root string) {
	root = t.TempDir()
	must(t, os.Mkdir(filepath.Join(root, "docs"), 0o700))
	for name := range pages {
		must(t, os.WriteFile(filepath.Join(root, name), []byte("before\n"+beginMarker+"\nstale\n"+endMarker+"\nafter\n"), 0o600))
	}
	return root
}

func TestTheManualShowsTheStoredResults(t *testing.T) {
	stored, err := loadResults(filepath.Join(repository, publishedFile))
	must(t, err)
	files, err := stored.render(repository)
	must(t, err)
	for name, want := range files {
		if read(t, repository, name) != want {
			t.Errorf("%s disagrees with %s; run: make bench-docs", name, publishedFile)
		}
	}
}

func TestPublishingRewritesOnlyTheMarkedParts(t *testing.T) {
	root := emptyManual(t)
	must(t, sample().publish(root))
	for name, want := range map[string]string{
		"README.md":           "| 2.00           | 8.00 (stream 8 B) |",
		"docs/performance.md": "| 2.00           | 0.65: **missed** | 8.00 (stream 8 B) |",
		"docs/results.md":     "| 0.50     | 0.50 to 2.00 ",
	} {
		got := read(t, root, name)
		if !strings.HasPrefix(got, "before\n") || !strings.HasSuffix(got, "\nafter\n") || strings.Contains(got, "stale") || !strings.Contains(got, want) {
			t.Errorf("%s lacks %q, or its own text:\n%s", name, want, got)
		}
	}
	for _, c := range charts {
		_, err := png.Decode(strings.NewReader(read(t, root, "docs", c.file)))
		must(t, err)
	}

	before := read(t, root, publishedFile)
	changed := sample()
	changed.Go = "go2"
	must(t, os.WriteFile(filepath.Join(root, "README.md"), []byte("no markers"), 0o600))
	if err := changed.publish(root); err == nil || !strings.Contains(err.Error(), beginMarker) || read(t, root, publishedFile) != before {
		t.Errorf("a page without markers: %v", err)
	}
	changed.Versions = map[program]string{baseline: "1.0.0"}
	if err := changed.publish(emptyManual(t)); !errors.Is(err, errNotPublishable) {
		t.Errorf("a comparison of builds: %v", err)
	}
}

func TestPublishingASetKeepsTheOthers(t *testing.T) {
	root := emptyManual(t)
	old := sample()
	tcp := old.Sets[0]
	tcp.Name, tcp.PeerHugePages = "tcp", false
	old.Sets = []setResult{old.Sets[0], old.Sets[0].part(sets[1]), tcp}
	must(t, old.publish(root))

	run := sample()
	run.Machine.CPU, run.Sets = "6502", run.Sets[:1]
	run.Sets[0].Rows[0].Values[mica] = []float64{3, 6, 18}
	must(t, run.publish(root))
	got := strings.Join(strings.Fields(read(t, root, "docs/performance.md")), " ")
	for _, want := range []string{
		"--> 6502, 2 cores.", "For tcp: Z80, 2 cores.", "no huge pages in tcp,",
		"- shm, 2 of 2: 8.00 (stream 8 B), 3.00 (pingpong 8 B). - tcp, 1 of 2: 8.00 (stream 8 B). <!--",
		"| shm | 2 | Open MPI, MPICH | 4.90 |", "| first | 2 | Open MPI, MPICH | 3.00 |", "| tcp | 2 | Open MPI, MPICH | 2.00 |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestResultsOfTheFirstReleaseOpen(t *testing.T) {
	all, err := loadResults("testdata/version1.json")
	must(t, err)
	if got, want := all.markdown(), "| 3.13 | 2.78     | 5.44  | 1.03  |"; !strings.Contains(got, want) || !strings.Contains(got, "Open MPI 5.0") {
		t.Errorf("no %q, or no version, in\n%s", want, got)
	}

	saved := filepath.Join(t.TempDir(), "results.json")
	all.Sets[0].Rows[1].Values[mpich] = nil
	must(t, all.save(saved))
	if _, err := loadResults(saved); err == nil {
		t.Error("results with a hole were loaded")
	}
}
