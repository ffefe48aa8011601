//go:build cluster && linux

// Package cluster_test runs Mica under real launchers and across network
// namespaces. It needs root, and runs inside namespaces of its own, so it reaches
// no real network and leaves no process behind.
package cluster_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

// programsVariable holds the directory of the built programs, inside the sandbox.
const programsVariable = "MICA_CLUSTER_PROGRAMS"

func TestMain(m *testing.M) {
	if os.Getenv(programsVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runInSandbox(); err != nil {
		fmt.Fprintln(os.Stderr, "cluster tests:", err)
		os.Exit(1)
	}
}

func runInSandbox() error {
	if os.Geteuid() != 0 {
		return errors.New("run them as root, since they make network namespaces")
	}
	for _, name := range []string{"unshare", "ip", "ss", "hostname"} {
		if _, err := findProgram(name); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "mica")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/mpirun", "../../examples/heat", "./testdata/probe", "./testdata/conform", "./testdata/survivor", "./testdata/crossed").CombinedOutput(); err != nil {
		return fmt.Errorf("building: %w\n%s", err, out)
	}
	sandbox := netns.Sandbox("", os.Args...)
	cmd := exec.Command(sandbox[0], sandbox[1:]...)
	cmd.Env = append(os.Environ(), programsVariable+"="+dir, "OMPI_MCA_mca_base_param_files=none")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}

var debianPackages = map[string]string{
	"unshare": "util-linux", "nsenter": "util-linux", "hostname": "hostname", "ip": "iproute2", "ss": "iproute2", "nft": "nftables",
	"mungekey": "munge", "munged": "munge", "prometheus": "prometheus",
	"slurmctld": "slurm-wlm", "slurmd": "slurm-wlm", "sinfo": "slurm-wlm", "srun": "slurm-wlm", "sbatch": "slurm-wlm", "salloc": "slurm-wlm",
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w; install it with: apt-get install %s", err, debianPackages[name])
	}
	return path, nil
}

func installed(t *testing.T, name string) string {
	t.Helper()
	path, err := findProgram(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// launcher returns the path of a program of another MPI.
func launcher(t *testing.T, mpi, name string) string {
	t.Helper()
	return condaProgram(t, mpi, name, mpi+"=5.0")
}

// condaProgram returns the path of a program that those packages install in a directory of $MICA_TOOLS.
func condaProgram(t *testing.T, directory, name, packages string) string {
	t.Helper()
	prefix := filepath.Join(cmp.Or(os.Getenv("MICA_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "mica")), directory)
	path := filepath.Join(prefix, "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; install it with: micromamba create -y -p %s -c conda-forge %s", err, prefix, packages)
	}
	return path
}

func built(name string) string { return filepath.Join(os.Getenv(programsVariable), name) }

// command is a program and its arguments.
type command []string

func (c command) with(words ...string) command { return append(c[:len(c):len(c)], words...) }

// run returns the command's output and how it ended. A hang fails the test.
func (c command) run(t *testing.T) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("%v hung:\n%s", c, out)
	}
	return string(out), err
}

func (c command) mustSucceed(t *testing.T, wanted ...string) string {
	t.Helper()
	out, err := c.run(t)
	if err != nil {
		t.Fatalf("%v: %v\n%s", c, err, out)
	}
	expect(t, out, wanted...)
	return out
}

func (c command) mustFail(t *testing.T, wanted ...string) string {
	t.Helper()
	out, err := c.run(t)
	if err == nil {
		t.Fatalf("%v succeeded:\n%s", c, out)
	}
	expect(t, out, wanted...)
	return out
}

func expect(t *testing.T, out string, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(out, text) {
			t.Errorf("%q is missing from:\n%s", text, out)
		}
	}
}

// checkHeat compares the picture that heat makes under launch with one rank's.
func checkHeat(t *testing.T, launch command) {
	t.Helper()
	picture := func(launch command) []byte {
		path := filepath.Join(t.TempDir(), "heat.png")
		launch.with(built("heat"), "--steps", "100", "--out", path).mustSucceed(t)
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	if !bytes.Equal(picture(launch), picture(nil)) {
		t.Errorf("heat's picture under %v differs from that of one rank", launch)
	}
}
