package plugin_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func TestCommands(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	output(t, "go", "build", "-ldflags=-w", "-buildvcs=false", "-o", dir, "./cmd/demo", "./cmd/dirrun", "./cmd/ompi_info", "github.com/mica-mpi/mica/cmd/mpirun")
	demo := func(t *testing.T, want string, params ...string) {
		t.Helper()
		args := append([]string{"-n", "4", "--timeout", "60", "--mca", "btl", "self,unix"}, params...)
		if got := output(t, in("mpirun"), append(args, in("demo"))...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	t.Run("one import serves a job of processes", func(t *testing.T) {
		demo(t, "sum 10 by coll/relay over btl/unix\n")
	})
	t.Run("dirrun launches a job", func(t *testing.T) {
		if got := output(t, in("dirrun"), "4", in("demo")); !strings.HasPrefix(got, "sum 10 by coll/relay") || strings.Count(got, "\n") != 1 {
			t.Errorf("got %q", got)
		}
	})
	t.Run("processes share one timeline", func(t *testing.T) {
		demo(t, "sum 10 by coll/trace over btl/unix\n", "--mca", "coll_trace_file", in("trace.json"))
		var events []struct {
			Name string
			Pid  int
		}
		text, err := os.ReadFile(in("trace.json"))
		if err == nil {
			err = json.Unmarshal(text, &events)
		}
		var calls [4]int
		for _, e := range events {
			if e.Name == "allreduce" {
				calls[e.Pid]++
			}
		}
		if err != nil || calls != [4]int{1, 1, 1, 1} {
			t.Errorf("allreduces by rank: %v, %v; want one each", calls, err)
		}
	})
	t.Run("ompi_info lists them", func(t *testing.T) {
		got := output(t, in("ompi_info"), "--all")
		for _, want := range []string{"MCA coll: relay", "MCA coll: trace", "MCA btl: unix", "MCA boot: dir", "MCA coll: tuned", "coll_relay_segment_bytes"} {
			if !strings.Contains(got, want) {
				t.Errorf("the report lacks %q", want)
			}
		}
	})
}
