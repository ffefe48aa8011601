package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// mpibench runs a command line on goroutine ranks, with batches of one call.
func mpibench(ranks int, args ...string) (string, error) {
	o, err := parseCommandLine(append([]string{"--goroutines", strconv.Itoa(ranks), "--batch-time", "1ns"}, args...))
	if err != nil {
		return "", err
	}
	o.method.batches, o.method.idleTime, o.method.sleepTime = 3, 5*time.Millisecond, time.Millisecond
	var out strings.Builder
	err = mpi.Run(ranks, o.rank(&out), mpi.WithFlags(o.flags))
	return out.String(), err
}

func succeed(t *testing.T, ranks int, args ...string) string {
	t.Helper()
	out, err := mpibench(ranks, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestEveryBenchmarkRunsAndValidates(t *testing.T) {
	for _, ranks := range []int{2, 3} {
		out := succeed(t, ranks, "--validate", "--format", "csv", "all:0,1000")
		const heading, sized, barriers = 1, 2 + 21*3, 3
		if got := strings.Count(out, "\n"); got != heading+2*sized+barriers {
			t.Errorf("%d ranks gave %d lines:\n%s", ranks, got, out)
		}
	}
}

func TestOtherCallsAndLiveDataValidate(t *testing.T) {
	for _, ranks := range []int{2, 3} {
		out := succeed(t, ranks, "--validate", "--format", "csv", "others:0,1000", "live-all:1000")
		const heading, sized, constructors, live = 1, 3 + 13 + 3 + 4, 13, 2 + 22*3
		if got := strings.Count(out, "\n"); got != heading+2*sized+constructors+live {
			t.Errorf("%d ranks gave %d lines:\n%s", ranks, got, out)
		}
	}
}

func TestLiveDataChangesWithEveryCall(t *testing.T) {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		w, err := liveBenchmark(collectiveBenchmark(coll.Allreduce, coll.Blocking)).open(world, 1)
		if err != nil {
			return err
		}
		c := w.(live).program.(*collective)
		copy(c.send, []float64{10})
		err = w.run(3)
		if c.recv[0] != 26 || c.checksum != math.Float64bits(26) {
			t.Errorf("after 3 calls the sum is %v, and %v was read", c.recv[0], math.Float64frombits(c.checksum))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestChecksCatchWrongResults(t *testing.T) {
	err := mpi.Run(2, func(world *mpi.Comm) error {
		for _, b := range slices.Concat(timedBenchmarks(), otherBenchmarks(), groups()["live-all"]) {
			w, err := b.open(world, 5)
			if err != nil {
				return err
			}
			w.fill()
			if err := w.run(1); err != nil {
				return err
			}
			w.fill() // and no call
			if r, isRing := w.(*ring); isRing && r.replace {
				r.hops++ // as if there had been one
			}
			caught := 0
			if w.check() != nil {
				caught = 1
			}
			if caught, err = mpi.AllreduceValue(world, caught, mpi.Sum); err != nil {
				return err
			}
			if caught == 0 && !strings.HasPrefix(strings.TrimPrefix(b.slot, "i"), "barrier") {
				t.Errorf("%s passes its check without a call", b.name)
			}
			if err := w.close(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRootsRotate(t *testing.T) {
	var roots []int
	c := &collective{roots: 3, root: 2, form: coll.Blocking, pattern: &pattern{call: func(c *collective) error {
		roots = append(roots, c.root)
		return nil
	}}}
	for range 2 {
		if err := c.run(2); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(roots, []int{0, 1, 2, 0}) {
		t.Errorf("roots %v", roots)
	}
}

func TestFormats(t *testing.T) {
	for format, want := range map[string]string{
		"csv": `^benchmark,bytes,ranks,calls,value,unit\nstream,8,2,64,[\d.]+,us\nidle-recv,8,2,1,[\d.]+,%cpu\n` +
			`overlap,16,2,1,[\d.]+,us\nallocs-pbcast,8,2,1,[\d.]+,allocs\n$`,
		"table": `stream Test\n# Ranks: 2, btl inproc\n# Datatype: float64\n# Size +Bandwidth \(MB/s\)\n8 +[\d.]+\n`,
	} {
		out := succeed(t, 2, "--format", format, "stream:8", "idle-recv", "overlap:16", "allocs-pbcast:8")
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestJSONShowsWhatAnMCAFlagChanged(t *testing.T) {
	var got struct {
		Version int `json:"format_version"`
		Ranks   int
		Results []map[string]json.RawMessage
	}
	out := succeed(t, 2, "--format=json", "--mca", "coll", "^tuned,sm", "bcast:1k")
	if err := json.Unmarshal([]byte(out), &got); err != nil || got.Version != 1 || got.Ranks != 2 || len(got.Results) != 1 {
		t.Fatalf("%v in\n%s", err, out)
	}
	for field, want := range map[string]string{"benchmark": `"bcast"`, "bytes": "1024", "unit": `"us"`, "component": `"libnbc"`} {
		if value := string(got.Results[0][field]); value != want {
			t.Errorf("%s is %s, want %s", field, value, want)
		}
	}
}

func TestProfileIsNamedForItsRank(t *testing.T) {
	dir := t.TempDir()
	succeed(t, 2, "--cpuprofile", filepath.Join(dir, "cpu.prof"), "barrier")
	if info, err := os.Stat(filepath.Join(dir, "cpu.0.prof")); err != nil || info.Size() == 0 {
		t.Errorf("no profile: %v", err)
	}
}

func TestSizes(t *testing.T) {
	for _, tc := range []struct {
		list  string
		steps int
		want  []int
	}{
		{"0,1000,2K,1m", 1, []int{0, 1000, 2048, 1 << 20}},
		{"0..40", 1, []int{0, 8, 16, 32, 40}},
		{"1k..4k", 2, []int{1024, 1448, 2048, 2896, 4096}},
		{"8..32", 64, []int{8, 16, 24, 32}},
	} {
		if got, err := parseSizes(tc.list, tc.steps); err != nil || !slices.Equal(got, tc.want) {
			t.Errorf("%s in %d steps: %v, %v", tc.list, tc.steps, got, err)
		}
	}
}

func TestBadInputIsExplained(t *testing.T) {
	for _, tc := range []struct {
		ranks      int
		args, want string
	}{
		{2, "alreduce", "the nearest is allreduce"},
		{2, "bcast:12", "the next is 16"},
		{2, "bcast:", "not a number of bytes"},
		{2, "bcast:-8", "not a number of bytes"},
		{2, "bcast:9999999999g", "from 0 to 16g"},
		{2, "bcast:1m..8", "write 8..1m"},
		{2, "stream:1g", "limit of 16 GiB"},
		{2, "halo:1m", "limit of 262144 bytes"},
		{2, "--format xml", "csv, json, table"},
		{2, "--steps 0", "outside [1, 64]"},
		{2, "--output x", "is for tune"},
		{0, "barrier", "--goroutines 0"},
		{1, "pingpong", "mpirun -n 2"},
		{1, "tune", "at least 2 ranks"},
		{2, "tune iallreduce", "blocking collectives"},
		{2, "tune gatherv", "only for allgather,"},
		{2, "tune -o . barrier", "not a regular file"},
		{2, "tune -o absent/rules.json barrier", `cannot write "absent/rules.json"`},
		{2, "tune --mca coll ^tuned", "need the tuned component"},
	} {
		if _, err := mpibench(tc.ranks, strings.Fields(tc.args)...); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s on %d ranks: got %v, want %q", tc.args, tc.ranks, err, tc.want)
		}
	}
}

func TestGoroutinesRefuseALauncher(t *testing.T) {
	t.Setenv("PMI_SIZE", "2")
	if _, err := mpibench(2, "barrier"); err == nil || !strings.Contains(err.Error(), "leave out the launcher") {
		t.Errorf("got %v", err)
	}
}
