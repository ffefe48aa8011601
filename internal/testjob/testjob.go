// Package testjob runs a test's body as a job of real processes under Mica's own
// launcher. The test binary is the launcher and every rank: each rank runs the
// same test again, up to its one call of Run or Launch, and there runs the body.
package testjob

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/mpi"
)

const (
	launchVariable = "MICA_TEST_LAUNCH" // holds the job to launch
	rankVariable   = "MICA_TEST_RANK"
)

func init() {
	launch.KeepIfAsked()
	encoded, asked := os.LookupEnv(launchVariable)
	if !asked {
		return
	}
	var job launch.Job
	status, err := 1, errors.Join(os.Unsetenv(launchVariable), json.Unmarshal([]byte(encoded), &job))
	if err == nil {
		status, err = launch.Run(job)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// IsRank reports whether this process is a rank, and not the test that launched it.
func IsRank() bool { return os.Getenv(rankVariable) != "" }

// Job describes a launch.
type Job struct {
	Ranks int
	// Params are MCA parameters, and Env other variables, each as name=value.
	Params, Env []string
	// Timeout, two minutes if zero, ends the job with a report of what it awaited.
	Timeout time.Duration
}

// Result is how a job ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs body on every rank through mpi.Main, and fails the test unless the
// job succeeds. params are MCA parameters, each as name=value.
func Run(t *testing.T, ranks int, body func(world *mpi.Comm) error, params ...string) Result {
	t.Helper()
	result := Job{Ranks: ranks, Params: params}.Launch(t, func() { mpi.Main(body) })
	if result.Status != 0 {
		t.Fatalf("the job exited with %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
	return result
}

// Launch runs main as every rank's main function. A rank that calls Launch never
// returns from it, so a test may launch many times only if it always passes the
// same main; it can vary Env.
func (j Job) Launch(t *testing.T, main func()) Result {
	t.Helper()
	if IsRank() {
		main()
		os.Exit(0)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	env := append([]string{rankVariable + "=1"}, j.Env...)
	for _, param := range j.Params {
		env = append(env, "OMPI_MCA_"+param)
	}
	rank := launch.Rank{Path: self, Args: []string{self, "-test.run=" + strings.Join(levels, "/")}, Env: env}
	if j.Timeout == 0 {
		j.Timeout = 2 * time.Minute
	}
	cmd, err := launcher(context.Background(), launch.Job{Ranks: slices.Repeat([]launch.Rank{rank}, j.Ranks), Timeout: j.Timeout})
	if err != nil {
		t.Fatal(err)
	}
	return Capture(t, cmd)
}

// launcher returns the command by which the test binary launches job.
func launcher(ctx context.Context, job launch.Job) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(job)
	cmd := exec.CommandContext(ctx, self)
	// The race detector would otherwise hold every exit for a second.
	cmd.Env = append(os.Environ(), launchVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	return cmd, err
}

// Mpirun runs copies of a command under Mica's launcher, as a boottest.Launcher does.
func Mpirun(ctx context.Context, ranks int, command []string) error {
	cmd, err := launcher(ctx, launch.Job{Ranks: slices.Repeat([]launch.Rank{{Path: command[0], Args: command}}, ranks)})
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// PMI returns a new instance of the boot component that speaks to Mica's launcher.
func PMI() boot.Component {
	catalog, _ := session.Load(session.Options{}) // the instances are made whatever the parameters
	return catalog.Framework("boot").Component("pmi").Instance.(boot.Component)
}

// Capture runs cmd to its end.
func Capture(t *testing.T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Build builds a main package of this module, such as "cmd/mpirun", and returns
// the executable.
func Build(t *testing.T, pkg string) string {
	t.Helper()
	executable := filepath.Join(t.TempDir(), filepath.Base(pkg))
	build := exec.Command("go", "build", "-ldflags=-w", "-buildvcs=false", "-o", executable, "github.com/mica-mpi/mica/"+pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as released, even when the race detector needs cgo
	if result := Capture(t, build); result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	return executable
}
