package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/params"
)

// patience only keeps a broken test from hanging.
const patience = time.Minute

// self is the test binary, which also plays mpirun, its keeper and the ranks.
var self, _ = os.Executable()

func TestMain(m *testing.M) {
	launch.KeepIfAsked()
	switch {
	case os.Args[0] == "mpirun":
		main()
	case len(os.Args) > 1 && os.Args[1] == "rank":
		if err := playRank(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(99)
		}
	default:
		os.Exit(runWithStandIns(m))
	}
}

// playRank joins the job and performs steps of the form "verb" or "verb=argument".
func playRank(steps []string) error {
	c, err := testjob.PMI().Join(&boot.Process{Timeout: patience})
	for _, step := range steps {
		if err != nil {
			break
		}
		verb, argument, _ := strings.Cut(step, "=")
		number, _ := strconv.Atoi(argument)
		switch verb {
		case "barrier":
			err = c.Barrier(0)
		case "finalize":
			err = c.Finalize()
		case "exchange":
			err = exchange(c)
		case "say":
			fmt.Fprintln(os.Stderr, argument)
		case "param":
			err = showParameter(argument)
		case "pid":
			fmt.Println(os.Getpid())
		case "report":
			c.(boot.Supervisor).Supervise(&boot.Rank{Report: func() []byte { return fmt.Appendf(nil, `{"Activity": %q}`, argument) }})
		case "lock":
			err = lock(argument)
		case "lost":
			c.(boot.DeathRecorder).RecordDeath(number)
		case "abort":
			c.Abort(number)
			os.Exit(number)
		case "blame":
			c.(boot.DeathRecorder).RecordDeath(number)
			c.Abort(9)
			os.Exit(9)
		case "exit":
			os.Exit(number)
		case "kill":
			err = syscall.Kill(os.Getpid(), syscall.Signal(number))
		case "sleep":
			time.Sleep(2 * patience)
		}
	}
	return err
}

// showParameter prints a parameter and the variables that a session would set.
func showParameter(name string) error {
	set, err := params.Load(params.Sources{Environ: os.Environ()})
	if err == nil {
		fmt.Println(set.For(name, "").String(params.Spec{}, "unset").Get(), set.Exports())
	}
	return err
}

// lock takes a lock that lasts until this process dies, so that a second taker
// notices the death as promptly as a transport would.
func lock(path string) error {
	fd, err := syscall.Open(path, syscall.O_CREAT|syscall.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return syscall.Flock(fd, syscall.LOCK_EX)
}

func exchange(c boot.Job) error {
	card := func(rank int) string { return strings.Repeat(fmt.Sprint("rank ", rank), 300) }
	if err := cmp.Or(c.Put(strconv.Itoa(c.Rank()), []byte(card(c.Rank()))), c.Barrier(0)); err != nil {
		return err
	}
	peer := (c.Rank() + 1) % c.Size()
	if got, _, err := c.Get(strconv.Itoa(peer)); string(got) != card(peer) {
		return errors.Join(err, fmt.Errorf("rank %d's card is %q", peer, got))
	}
	return nil
}

// ranks is the part of a command line that starts n ranks performing steps.
func ranks(n int, steps ...string) []string {
	return append([]string{"-n", strconv.Itoa(n), self, "rank"}, steps...)
}

// wrapped is like ranks, under a shell that stays in between.
func wrapped(n int, steps ...string) []string {
	return append(shell(n, `"$@"; exit $?`), append([]string{"sh", self, "rank"}, steps...)...)
}

func shell(n int, script string) []string {
	return []string{"-n", strconv.Itoa(n), "sh", "-c", script}
}

func together(programs ...[]string) []string {
	args := programs[0]
	for _, p := range programs[1:] {
		args = slices.Concat(args, []string{":"}, p)
	}
	return args
}

func command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Args[0] = "mpirun"
	// The race detector would otherwise sleep for a second in every process that succeeds.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	return cmd
}

type result struct {
	status         int
	stdout, stderr string
}

func finish(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func mpirun(t *testing.T, args ...string) result {
	t.Helper()
	return finish(t, command(t, args...))
}

// start runs cmd in the background, and returns its output after reading a
// process id from each of the first n lines.
func start(t *testing.T, cmd *exec.Cmd, n int) (pids []int, output io.ReadCloser) {
	t.Helper()
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	pids = make([]int, n)
	lines := bufio.NewReader(output)
	for i := range pids {
		if _, err := fmt.Fscanln(lines, &pids[i]); err != nil {
			t.Fatal(err)
		}
	}
	return pids, output
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n")), "|")
}
