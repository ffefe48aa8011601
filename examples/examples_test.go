package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
)

// Each example checks its results in its own tests; here its command line is run.
func TestCommands(t *testing.T) {
	mpirun := testjob.Build(t, "cmd/mpirun")
	wordcount, sgd := testjob.Build(t, "examples/wordcount"), testjob.Build(t, "examples/sgd")
	pi := testjob.Build(t, "examples/kubernetes")
	cg := testjob.Build(t, "examples/cg")
	text := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(text, []byte("to be or not to be"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct {
		args           []string
		stdout, stderr string
	}{
		"wordcount":         {args: []string{wordcount, "--mca", "btl", "tcp", text, "/dev/stdin"}, stdout: "3 or\n2 be\n2 to\n1 not\n"},
		"wordcount help":    {args: []string{wordcount, "--help"}, stdout: "Usage: wordcount"},
		"wordcount missing": {args: []string{wordcount, text, "absent"}, stderr: "open absent: no such file"},
		"wordcount nothing": {args: []string{wordcount}, stderr: "name at least one file"},
		"cg":                {args: []string{cg, "cg/poisson.mtx"}, stdout: "64 unknowns, 10 iterations\n"},
		"cg unsolved":       {args: []string{cg, "--iterations", "2", "cg/poisson.mtx"}, stderr: "no solution was found in 2 iterations"},
		"kubernetes":        {args: []string{pi, "--steps", "100000"}, stdout: "pi is 3.141592654\n"},
		"sgd":               {args: []string{sgd, "--steps", "5"}, stdout: "every rank has the same weights"},
		"sgd help":          {args: []string{sgd, "--help"}, stdout: "Usage: sgd"},
		"sgd no steps":      {args: []string{sgd, "--steps", "0"}, stderr: "--steps must be at least 1"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(mpirun, append([]string{"-n", "3", "--timeout", "60"}, tc.args...)...)
			cmd.Stdin = strings.NewReader("or or")
			got := testjob.Capture(t, cmd)
			if tc.stderr == "" && (got.Status != 0 || got.Stderr != "" || strings.Count(got.Stdout, tc.stdout) != 1) {
				t.Errorf("got %+v, want success and %q once", got, tc.stdout)
			}
			if tc.stderr != "" && (got.Status != 1 || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, tc.stderr)) {
				t.Errorf("got %+v, want status 1 and one line with %q", got, tc.stderr)
			}
		})
	}
}
