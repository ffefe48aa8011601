package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/params"
)

var pathLike = regexp.MustCompile(`/[\w.]`)

// fuzzIn returns a function that enters a directory with the host file "f", or skips
// inputs that could name a file outside it. F.Chdir would keep workers from starting.
func fuzzIn(f *testing.F) (enter func(t *testing.T, inputs ...string)) {
	dir := f.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f"), []byte("localhost max_slots=3"), 0o644); err != nil {
		f.Fatal(err)
	}
	return func(t *testing.T, inputs ...string) {
		if slices.ContainsFunc(inputs, pathLike.MatchString) {
			t.Skip()
		}
		t.Chdir(dir)
	}
}

// placeArgs returns nil if the command line is refused, or starts nothing.
func placeArgs(t *testing.T, args ...string) *placement {
	t.Helper()
	c, err := parseCommandLine(args, "")
	if err != nil || c.help || c.version {
		return nil
	}
	placed, err := place(c.layout, c.programs, twoPackages)
	if err != nil {
		return nil
	}
	size := 0
	for i, count := range placed.counts {
		if size += count; count < 1 || len(c.programs[i].args) == 0 {
			t.Fatalf("%d ranks of %q", count, c.programs[i].args)
		}
	}
	if size != len(placed.cpus) || size > launch.MaxRanks {
		t.Fatalf("%d ranks, and CPUs for %d", size, len(placed.cpus))
	}
	for _, cpus := range placed.cpus {
		if cpus != nil && (len(cpus) == 0 || !slices.IsSorted(cpus) || cpus[0] < 0 || slices.Max(cpus) > 15) {
			t.Fatalf("a rank is bound to %v", cpus)
		}
	}
	return &placed
}

func FuzzCommandLine(f *testing.F) {
	for _, group := range flagGroups {
		for _, flag := range group.flags {
			f.Add(flag.names[0] + strings.Repeat(" 2", len(flag.values)) + " app")
		}
	}
	f.Add("-n 3 -H me@localhost:2,[::1]:* --map-by ppr:2:socket:pe=2,hwtcpus --rank-by span a : -np=1 -- b")
	f.Add("--map-by pe-list=5,1-2:ordered --bind-to cpu-list:ordered --output tag,dir=d:nocopy --rtos timeout=1 a")
	f.Add("--cpu-set 1,6 --map-by l3cache:pe=2 --bind-to numa:no-overload --display map,bind --mca a=b a")
	enter := fuzzIn(f)
	f.Fuzz(func(t *testing.T, line string) {
		enter(t, line)
		placeArgs(t, strings.Split(line, " ")...)
	})
}

// fuzzFile checks that a file means the same as Windows saves it, below a comment.
func fuzzFile(f *testing.F, args string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	enter := fuzzIn(f)
	f.Fuzz(func(t *testing.T, text string) {
		enter(t, text)
		writeFile(t, "f", text, 0o644)
		want := placeArgs(t, strings.Fields(args)...)
		if want == nil || !isASCII(text) {
			return
		}
		writeFile(t, "f", "\ufeff# a comment\r\n\r\n"+strings.ReplaceAll(text, "\n", " \r\n"), 0o644)
		if got := placeArgs(t, strings.Fields(args)...); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' })
}

func FuzzHostFile(f *testing.F) {
	fuzzFile(f, "--hostfile f app", "localhost\nlocalhost", "me@localhost slots = 2 max-slots=4 port=22 # two",
		"/* one\n*/ [::1]:3 // three\n127.0.0.1:*", "far slots=4")
}

func FuzzAppFile(f *testing.F) {
	fuzzFile(f, "--app f", "# two\n-np 1 -x A=1 a run#2\n\n// b\n-H localhost:2 --bind-to core b : -n 1 c", "--app f", "-n")
}

func FuzzRankFile(f *testing.F) {
	fuzzFile(f, "--rankfile f app", "rank 1=+n0 slot=1,3\nrank 0=localhost slot=1:0-1;0:2\nrank 2 = localhost slot=*:* # all")
}

// FuzzLauncherSetting checks that no parameter stops a job that runs without it.
func FuzzLauncherSetting(f *testing.F) {
	for i := range launcherSettings {
		f.Add(uint8(i), "1", uint8(0), "f")
	}
	f.Add(uint8(4), "ppr:1:socket:pe=2", uint8(18), "0-3")
	enter := fuzzIn(f)
	f.Fuzz(func(t *testing.T, first uint8, firstValue string, second uint8, secondValue string) {
		enter(t, firstValue, secondValue)
		name := func(i uint8) string { return strings.Fields(launcherSettings[int(i)%len(launcherSettings)].names)[0] }
		c := commandLine{programs: []program{{ranks: 3, args: os.Args}}}
		c.adopt([]params.Description{{Name: name(first), Value: firstValue}, {Name: name(second), Value: secondValue}}, twoPackages.check)
		if placed, err := place(c.layout, c.programs, twoPackages); err != nil || len(placed.cpus) != 3 {
			t.Fatalf("got %+v, %v", placed, err)
		}
	})
}

func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"0-3,8", " 7 ,2-2", "3-1", "0-9999,0-9999", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		numbers, err := parseNumbers(text)
		if err != nil {
			return
		}
		if again, err := parseNumbers(formatNumbers(numbers)); err != nil || !slices.Equal(again, numbers) {
			t.Fatalf("%v reads back as %v, %v", numbers, again, err)
		}
	})
}
