package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// processState returns a letter such as S, T or Z, or "" if pid is gone.
func processState(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, fields, _ := strings.Cut(string(stat), ") ")
	return fields[:min(1, len(fields))]
}

func awaitState(t *testing.T, pids []int, states string) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for _, pid := range pids {
		for !strings.Contains(states, processState(pid)) {
			if time.Now().After(deadline) {
				t.Fatalf("process %d is in state %s, want one of %s", pid, processState(pid), states)
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func TestNoProcessSurvivesASignal(t *testing.T) {
	// A daemon, and a child, that both ignore polite requests.
	stubborn := shell(1, `trap '' INT TERM HUP; (setsid sleep 200 & echo $!); sleep 200 & echo $!; wait`)
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		t.Run(unix.SignalName(sig), func(t *testing.T) {
			t.Parallel()
			cmd := command(t, together(wrapped(2, "pid", "sleep"), stubborn)...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			pids, _ := start(t, cmd, 4)
			if err := syscall.Kill(-cmd.Process.Pid, sig); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
				t.Errorf("got %v, want status %d", err, status)
			}
			awaitState(t, pids, "Z")
		})
	}
}

func TestMessagesReachStderrWhileStdoutIsStalled(t *testing.T) {
	for name, tc := range map[string]struct {
		toMpirun, toRank syscall.Signal
		status           int
		want             string
	}{
		"SIGQUIT": {syscall.SIGQUIT, 0, 131, "mpirun: ended the job on SIGQUIT: rank 0 is in Recv; rank 1 is running without having called Init\n"},
		"SIGINT":  {syscall.SIGINT, 0, 130, "mpirun: ended the job on SIGINT\n"},
		"a death": {0, syscall.SIGKILL, 137, "mpirun: rank 0 was killed by signal 9 (SIGKILL)\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flood := shell(1, `ulimit -c 0; read go; exec yes`)
			cmd := command(t, append([]string{"--stdin", "1"}, together(ranks(1, "report=in Recv", "pid", "sleep"), flood)...)...)
			stdin, inErr := cmd.StdinPipe()
			stderr, errErr := cmd.StderrPipe()
			if err := errors.Join(inErr, errErr); err != nil {
				t.Fatal(err)
			}
			pids, stdout := start(t, cmd, 1)
			fmt.Fprintln(stdin)
			// The rest of the first write of yes, and all that follows, is left unread.
			if _, err := stdout.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(cmd.Process.Signal(tc.toMpirun), syscall.Kill(pids[0], tc.toRank)); err != nil {
				t.Fatal(err)
			}
			line, err := "", error(nil)
			for lines := bufio.NewReader(stderr); err == nil && !strings.HasPrefix(line, "mpirun: "); {
				line, err = lines.ReadString('\n')
			}
			_, _ = io.Copy(io.Discard, stdout)
			if err := cmd.Wait(); line != tc.want || cmd.ProcessState.ExitCode() != tc.status {
				t.Errorf("got %q and %v", line, err)
			}
		})
	}
}

func TestNoProcessSurvivesTheKeeper(t *testing.T) {
	cmd := command(t, shell(1, `echo $PPID; sleep 200 & echo $!; wait`)...)
	pids, _ := start(t, cmd, 2)
	if err := syscall.Kill(pids[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %v, want status 1", err)
	}
	awaitState(t, pids, "Z")
}

func TestABackgroundProcessNeitherHoldsNorOutlivesTheJob(t *testing.T) {
	got := mpirun(t, shell(1, `setsid sleep 200 & printf $!`)...)
	pid, err := strconv.Atoi(got.stdout)
	if err != nil || got.status != 0 || processState(pid) != "" {
		t.Errorf("got %+v; the process is in state %q", got, processState(pid))
	}
}

func TestSuspendResumeAndUserSignalsReachTheRanks(t *testing.T) {
	cmd := command(t, shell(1, `trap 'exit 6' USR1; echo $$; read line`)...)
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	pids, _ := start(t, cmd, 1)
	for _, step := range []struct {
		sig    syscall.Signal
		states string
	}{{syscall.SIGTSTP, "T"}, {syscall.SIGCONT, "S"}, {syscall.SIGUSR1, "Z"}} {
		if err := cmd.Process.Signal(step.sig); err != nil {
			t.Fatal(err)
		}
		awaitState(t, append(pids, cmd.Process.Pid), step.states)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 6 {
		t.Errorf("got %v, want status 6", err)
	}
}

func TestRankZeroReadsTheTerminal(t *testing.T) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pseudo-terminals:", err)
	}
	defer keyboard.Close()
	if err := unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := io.WriteString(keyboard, "typed\n"); err != nil {
		t.Fatal(err)
	}
	cmd := command(t, shell(1, `test -t 0 && head -n 1`)...)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if got := finish(t, cmd); got != (result{0, "typed\n", ""}) {
		t.Errorf("got %+v", got)
	}
}

func TestBinding(t *testing.T) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	got := mpirun(t, append([]string{"--bind-to", "hwthread"}, shell(3, `echo $PMI_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)`)...)...)
	if want := fmt.Sprintf("0 %d|1 %d|2 %d", cpus[0], cpus[1%len(cpus)], cpus[2%len(cpus)]); sortedLines(got.stdout) != want {
		t.Errorf("got %+v, want %s", got, want)
	}
}
