//go:build abi

package abi

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	repository, _ = filepath.Abs("../..") // it fails only without a working directory
	mpich         = filepath.Join(cmp.Or(os.Getenv("MICA_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "mica")), "mpich")
	// prefix is where Mica is installed.
	prefix string
)

func TestMain(m *testing.M) {
	status, err := installAndRun(m)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

func installAndRun(m *testing.M) (status int, err error) {
	if _, err := os.Stat(filepath.Join(mpich, "bin", "mpicc_abi")); err != nil {
		return 0, fmt.Errorf("%w; install it with: micromamba create -y -p %s -c conda-forge mpich=5.0", err, mpich)
	}
	stage, err := os.MkdirTemp("", "mica-abi")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(stage)
	prefix = filepath.Join(stage, "a stage", "my mica")
	install := exec.Command("make", "-C", repository, "install-abi", "DESTDIR="+filepath.Dir(prefix), "PREFIX=/"+filepath.Base(prefix))
	if output, err := install.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("make install-abi: %w\n%s", err, output)
	}
	return m.Run(), nil
}

func installed(path string) string { return filepath.Join(prefix, path) }

// A command is a program and its arguments. Variables go before them, as in a shell.
type command []string

func (c command) with(more ...string) command { return slices.Concat(c, more) }

// in returns a process that works in dir, and does not outlive the test.
func (c command) in(t *testing.T, dir string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "env", c...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	return cmd
}

// try runs c in an empty directory, and returns both streams.
func (c command) try(t *testing.T) (string, error) {
	output, err := c.in(t, t.TempDir()).CombinedOutput()
	return string(output), err
}

// run is try for what must succeed.
func (c command) run(t *testing.T) string {
	t.Helper()
	output, err := c.try(t)
	if err != nil {
		t.Fatalf("%q: %v\n%s", c, err, output)
	}
	return output
}

func mpichCC() command { return command{"MPICH_CC=cc", filepath.Join(mpich, "bin", "mpicc_abi")} }
func micaCC() command  { return command{installed("bin/mpicc")} }
func onMica() command  { return command{"LD_LIBRARY_PATH=" + installed("lib")} }

// mpirun starts 4 ranks.
func mpirun() command { return onMica().with(installed("bin/mpirun"), "--timeout", "120", "-n", "4") }

// compile builds a source file, which may include check.h, and returns the result.
func compile(t *testing.T, compiler command, source string, flags ...string) string {
	t.Helper()
	source, err := filepath.Abs(source)
	if err != nil {
		t.Fatal(err)
	}
	result := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	include := "-I" + filepath.Join(repository, "cabi", "testdata")
	compiler.with("-pthread", include, "-o", result, source, "-lm").with(flags...).run(t)
	return result
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expect(t *testing.T, output string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			t.Errorf("want %q in:\n%s", want, output)
		}
	}
}
