package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// mpi.Run makes each rank a goroutine, so go test -race needs no launcher.
func wordcount(t *testing.T, ranks int, texts ...string) string {
	t.Helper()
	dir := t.TempDir()
	var paths []string
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	if err := mpi.Run(ranks, func(world *mpi.Comm) error { return run(world, paths, &out) }); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMostFrequentFirstThenByWord(t *testing.T) {
	got := wordcount(t, 3, "to be or not", "to be\n")
	if want := "2 be\n2 to\n1 not\n1 or\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func sequential(texts []string) string {
	counts := map[string]int{}
	words := strings.Fields(strings.Join(texts, " "))
	for _, word := range words {
		counts[word]++
	}
	slices.Sort(words)
	words = slices.Compact(words)
	slices.SortStableFunc(words, func(a, b string) int { return counts[b] - counts[a] })
	var out strings.Builder
	for _, word := range words {
		fmt.Fprintf(&out, "%d %s\n", counts[word], word)
	}
	return out.String()
}

func TestAnyNumberOfRanks(t *testing.T) {
	pieces := []string{"a", "b", "7", "é", "語", "\x00", "\xff", "\xe2\x80", "\x85", "\xa0", "\u200b",
		" ", "\r\n", "\t", "\v", "\u0085", "\u00a0", "\u2003", "\u3000"}
	random := rand.New(rand.NewPCG(1, 2))
	var jumble strings.Builder
	for range 30_000 {
		jumble.WriteString(pieces[random.IntN(len(pieces))])
	}
	for name, texts := range map[string][]string{
		"empty files":            {"", "", " \n"},
		"fewer bytes than ranks": {"a", "", "a"},
		"no ASCII space":         {strings.Repeat("語\u3000é\u00a0", 99)},
		"a very long word":       {"x " + strings.Repeat("long", 50_000) + " x"},
		"a jumble":               {jumble.String(), "a", jumble.String()[:1001]},
	} {
		t.Run(name, func(t *testing.T) {
			want := sequential(texts)
			for _, ranks := range []int{1, 2, 4, 7} {
				if got := wordcount(t, ranks, texts...); got != want {
					t.Errorf("%d ranks: got %.100q, want %.100q", ranks, got, want)
				}
			}
		})
	}
}

func TestMissingFileEndsEveryRank(t *testing.T) {
	paths := []string{filepath.Join(t.TempDir(), "absent")}
	err := mpi.Run(4, func(world *mpi.Comm) error { return run(world, paths, io.Discard) })
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), paths[0]) {
		t.Errorf("got %v, want an error that names the missing file", err)
	}
}

func TestNameThatMeansAnotherFileOnOtherRanks(t *testing.T) {
	dir := t.TempDir()
	full, empty, link := filepath.Join(dir, "full"), filepath.Join(dir, "empty"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(full, []byte("a a a a"), 0o600), os.WriteFile(empty, nil, 0o600), os.Symlink(full, link)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	count := func(onRankZero string) error {
		return mpi.Run(2, func(world *mpi.Comm) error {
			return run(world, []string{onRankZero, empty}[world.Rank():][:1], &out)
		})
	}
	if err := count(link); err != nil || out.String() != "4 a\n" {
		t.Errorf("a link, as /dev/stdin is, gave %q, %v", out.String(), err)
	}
	if err := count(full); err == nil || !strings.Contains(err.Error(), "0 bytes here but 7 on rank 0") {
		t.Errorf("got %v, want an error that gives both sizes", err)
	}
}
