package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	repository = ".."
	// stopGrace is how long a launcher has to end its ranks.
	stopGrace = 5 * time.Second
)

// peers names each peer's conda-forge package, which is also its directory.
var peers = map[program]struct{ name, version, versionTool string }{
	openMPI: {"openmpi", "5.0", "ompi_info"},
	mpich:   {"mpich", "5.0", "mpichversion"},
}

// A toolbox holds the peers' installations, and the programs built for this run.
type toolbox struct {
	tools, bin string
	ssh        string // the stand-in for it, if a set has hosts
}

func newToolbox() (*toolbox, error) {
	tools := os.Getenv("MICA_TOOLS")
	if tools == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("set MICA_TOOLS: %w", err)
		}
		tools = filepath.Join(home, ".cache", "mica")
	}
	tools, err := filepath.Abs(tools)
	if err != nil {
		return nil, err
	}
	bin, err := os.MkdirTemp("", "mica-bench-")
	return &toolbox{tools: tools, bin: bin}, err
}

func (t *toolbox) twin(p program) string { return filepath.Join(t.bin, "twin-"+peers[p].name) }

// commands returns the directory of the mpirun and mpibench that a program uses.
func (t *toolbox) commands(p program) string {
	if p == baseline {
		return filepath.Join(t.bin, "base")
	}
	return filepath.Join(t.bin, "tree")
}

func (t *toolbox) installed(p program, path ...string) string {
	return filepath.Join(t.tools, peers[p].name, filepath.Join(path...))
}

// buildMica builds a source tree's mpirun and mpibench, and returns their version.
func (t *toolbox) buildMica(ctx context.Context, p program, source string) (string, error) {
	if _, err := output(ctx, "go", "build", "-C", source, "-o", t.commands(p)+"/", "./cmd/mpirun", "./cmd/mpibench"); err != nil {
		return "", err
	}
	return version(ctx, filepath.Join(t.commands(p), "mpirun"))
}

// install installs a peer, unless it is there.
func (t *toolbox) install(ctx context.Context, p program) error {
	if _, err := os.Stat(t.installed(p, "bin", "mpiexec")); !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	fmt.Fprintf(os.Stderr, "installing %s in %s\n", p, t.installed(p))
	_, err := output(ctx, "micromamba", "create", "-y", "-p", t.installed(p), "--override-channels", "-c", "conda-forge", peers[p].name+"="+peers[p].version)
	if err != nil {
		return fmt.Errorf("cannot install %s in %s: %w", p, t.installed(p), err)
	}
	return nil
}

// buildTwin compiles the twin against a peer, installing that if need be, and
// returns the peer's version.
func (t *toolbox) buildTwin(ctx context.Context, p program) (string, error) {
	if err := t.install(ctx, p); err != nil {
		return "", err
	}
	if err := compileTwin(ctx, t.twin(p), t.installed(p), "mpi"); err != nil {
		return "", err
	}
	return version(ctx, t.installed(p, "bin", peers[p].versionTool))
}

// buildTwinOnMica compiles the twin against a source tree's C library, and puts it beside that tree's mpirun.
func (t *toolbox) buildTwinOnMica(ctx context.Context, p program, source string) error {
	prefix := filepath.Join(t.commands(p), "abi")
	if _, err := output(ctx, "make", "-C", source, "install-abi", "DESTDIR=", "PREFIX="+prefix); err != nil {
		return err
	}
	return compileTwin(ctx, filepath.Join(t.commands(p), "twin"), prefix, "mpi_abi")
}

func compileTwin(ctx context.Context, executable, prefix, library string) error {
	sources, err := filepath.Glob("twin/*.c")
	if err != nil {
		return err
	}
	lib := filepath.Join(prefix, "lib")
	_, err = output(ctx, slices.Concat([]string{"gcc", "-O2", "-fno-tree-vectorize", "-pthread", "-o", executable}, sources,
		[]string{"-I", filepath.Join(prefix, "include"), "-L", lib, "-Xlinker", "-rpath", "-Xlinker", lib, "-l" + library})...)
	return err
}

// version returns the last word of the first line that a tool prints for --version.
func version(ctx context.Context, tool string) (string, error) {
	text, err := output(ctx, tool, "--version")
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimPrefix(line[strings.LastIndexAny(line, " \t")+1:], "v"), err
}

// output runs a command, without the MCA parameters of this environment.
func output(ctx context.Context, argv ...string) (string, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OMPI_MCA_") })
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(argv, " "), errors.Join(context.Cause(ctx), err), stdout, strings.TrimSpace(stderr.String()))
	}
	return string(stdout), nil
}
