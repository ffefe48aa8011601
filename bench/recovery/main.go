// Command recovery times Mica and Open MPI from the kill of a rank to a working shrunken
// communicator. The ranks sum in a loop until that fails, and then revoke, shrink and sum
// again. The time ends when the last has its sum. Run it in bench/, on Linux:
//
//	go run ./recovery [--ranks 16] [--rounds 15]
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

func main() {
	ranks := pflag.Int("ranks", 16, "how many ranks survive")
	rounds := pflag.Int("rounds", 15, "how often the programs take turns, each time with another victim")
	pflag.Parse()
	if err := run(*ranks, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "recovery:", err)
		os.Exit(1)
	}
}

type program struct {
	name     string
	command  []string
	times    []time.Duration
	failures int
}

func run(survivors, rounds int) error {
	if survivors < 1 || rounds < 1 {
		return errors.New("--ranks and --rounds must be at least 1")
	}
	bin, err := os.MkdirTemp("", "mica-recovery-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	programs, err := build(bin, survivors+1)
	if err != nil {
		return err
	}
	for round := range rounds {
		for _, p := range programs {
			// A launcher's status says nothing of the survivors, so only the output counts.
			out, _ := output(append(p.command, strconv.Itoa(round%(survivors+1)))...)
			if took, ok := recoveryTime(out, survivors); ok {
				p.times = append(p.times, took)
			} else {
				p.failures++
				fmt.Fprintf(os.Stderr, "%s did not recover in round %d:\n%.2000s\n", p.name, round, out)
			}
		}
	}
	for _, p := range programs {
		if slices.Sort(p.times); len(p.times) == 0 {
			return fmt.Errorf("%s never recovered", p.name)
		}
		fmt.Printf("%-8s  median %v  least %v  most %v  did not recover %d times\n", p.name, p.times[len(p.times)/2], p.times[0], p.times[len(p.times)-1], p.failures)
	}
	return nil
}

func build(bin string, ranks int) ([]*program, error) {
	prefix := filepath.Join(cmp.Or(os.Getenv("MICA_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "mica")), "openmpi")
	if _, err := os.Stat(prefix); err != nil {
		return nil, fmt.Errorf("%w; install it with: micromamba create -y -p %s -c conda-forge openmpi=5.0", err, prefix)
	}
	lib, job, twin := filepath.Join(prefix, "lib"), filepath.Join(bin, "job"), filepath.Join(bin, "twin")
	source, err := filepath.Abs("recovery/testdata")
	if err != nil {
		return nil, err
	}
	for _, command := range [][]string{
		{"go", "build", "-C", "..", "-o", bin, "./cmd/mpirun"},
		{"go", "build", "-C", "..", "-o", job, filepath.Join(source, "job", "main.go")},
		{"gcc", "-O2", "-o", twin, filepath.Join(source, "twin.c"), "-I", filepath.Join(prefix, "include"), "-L", lib, "-Xlinker", "-rpath", "-Xlinker", lib, "-lmpi"},
	} {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", command, err, out)
		}
	}
	// Open MPI yields when idle by itself, if the ranks outnumber the cores.
	common := []string{"-n", strconv.Itoa(ranks), "--with-ft", "ulfm", "--oversubscribe", "--bind-to", "none", "--allow-run-as-root", "--mca", "pml", "ob1"}
	return []*program{
		{name: "Mica", command: slices.Concat([]string{filepath.Join(bin, "mpirun")}, common, []string{job})},
		{name: "Open MPI", command: slices.Concat([]string{filepath.Join(prefix, "bin", "mpirun")}, common, []string{"--mca", "btl", "self,sm", twin})},
	}, nil
}

func output(command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// recoveryTime reports false unless every survivor had the right sum.
func recoveryTime(out string, survivors int) (took time.Duration, ok bool) {
	var killed int64
	var recovered []int64
	for line := range strings.Lines(out) {
		var at int64
		var count int
		if _, err := fmt.Sscanf(line, "killed %d", &at); err == nil {
			killed = at
		} else if _, err := fmt.Sscanf(line, "recovered %d %d", &at, &count); err == nil && count == survivors {
			recovered = append(recovered, at)
		}
	}
	if killed == 0 || len(recovered) != survivors {
		return 0, false
	}
	return time.Duration(slices.Max(recovered) - killed), true
}
