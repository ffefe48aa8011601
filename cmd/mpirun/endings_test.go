package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestEndings(t *testing.T) {
	for name, tc := range map[string]struct {
		args   []string
		status int
		stderr string
	}{
		"success": {ranks(16, "exchange", "barrier", "finalize"), 0, ""},
		"exit while a peer is in the barrier": {together(ranks(1, "barrier"), ranks(1, "exit=3")),
			3, "mpirun: rank 1 exited with status 3 without calling Finalize\n"},
		"exit 0 without Finalize": {together(ranks(1, "barrier"), wrapped(1, "exit=0")),
			1, "mpirun: rank 1 exited with status 0 without calling Finalize\n"},
		"exit 0 before Init": {together(ranks(1, "barrier"), shell(1, "true")),
			1, "mpirun: rank 1 exited with status 0 without calling Init, while other ranks waited for it\n"},
		"Finalize while a peer is in the barrier": {together(ranks(1, "barrier"), ranks(1, "finalize")),
			1, "mpirun: rank 1 finalized and exited while other ranks waited for it\n"},
		"failure after Finalize": {together(ranks(1, "finalize"), ranks(1, "finalize", "exit=4")),
			4, "mpirun: rank 1 exited with status 4\n"},
		"a signal, and a peer that never notices": {together(ranks(1, "barrier", "sleep"), ranks(1, "barrier", "kill=9")),
			137, "mpirun: rank 1 was killed by signal 9 (SIGKILL)\n"},
		"no MPI program": {together(shell(2, "sleep 200"), shell(1, "exit 5")), 5, "mpirun: rank 2 exited with status 5\n"},
		"an abort speaks for itself": {together(wrapped(2, "barrier", "sleep"), wrapped(1, "barrier", "say=no such file", "abort=7")),
			7, "no such file\n"},
		"abort with 256": {ranks(1, "abort=256"), 1, ""},
		// Rank 1 stands for a process that is slow to die.
		"an abort after another rank has seen a death": {together(ranks(1, "barrier", "abort=7"), ranks(1, "barrier", "sleep"), ranks(1, "lost=1", "barrier", "sleep")),
			7, "mpirun: rank 1 was lost to its peers, though the process that mpirun started for it was still running\n"},
		"a wrapper that outlives its rank": {together(ranks(1, "blame=1"), shell(1, "sleep 200")),
			9, "mpirun: rank 1 was lost to its peers, though the process that mpirun started for it was still running\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, want := mpirun(t, tc.args...), (result{tc.status, "", tc.stderr}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestTheFirstFailureWins(t *testing.T) {
	t.Parallel()
	const verdict = "mpirun: rank 1 exited with status 3 without calling Finalize\n"
	for i := range 100 {
		lock := "lock=" + filepath.Join(t.TempDir(), "life")
		victim := []func(int, ...string) []string{ranks, wrapped}[i%2]
		reaction := [][]string{{"blame=1"}, {"lost=1", "exit=9"}}[i/2%2]
		got := mpirun(t, together(
			ranks(1, append([]string{"barrier", lock, "say=noticed"}, reaction...)...),
			victim(1, lock, "barrier", "exit=3"))...)
		// A starved survivor may be killed before it speaks, but never changes the verdict.
		if got.status != 3 || strings.TrimPrefix(got.stderr, "noticed\n") != verdict {
			t.Fatalf("run %d: %+v", i, got)
		}
	}
}

func TestTimeoutNamesTheOddOneOut(t *testing.T) {
	t.Parallel()
	job := together(ranks(3, "report=in Allreduce #41 on world", "sleep"), ranks(1, "report=in Recv from 0, tag 7", "sleep"))
	const want = "ranks 0-2 are in Allreduce #41 on world; rank 3 is in Recv from 0, tag 7\nrank 3 is the odd one out\n"
	// On a busy machine the time may be up before the ranks have started.
	for seconds := 0.5; ; seconds *= 4 {
		got := mpirun(t, append([]string{"--timeout", fmt.Sprint(seconds)}, job...)...)
		if got.status != 110 || !strings.HasPrefix(got.stderr, "mpirun: the job timed out after ") {
			t.Fatalf("got %+v", got)
		}
		if strings.HasSuffix(got.stderr, want) {
			return
		}
		if seconds > 10 {
			t.Fatalf("got %+v", got)
		}
	}
}

func TestTimeoutFromTheEnvironment(t *testing.T) {
	cmd := command(t, shell(2, "sleep 200")...)
	cmd.Env = append(cmd.Env, "MPIEXEC_TIMEOUT=0.05")
	want := result{110, "", "mpirun: the job timed out after 50ms: ranks 0-1 are running without having called Init\n"}
	if got := finish(t, cmd); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAKilledGoCommandLeavesNoFiles(t *testing.T) {
	fakeGo, temp := filepath.Join(t.TempDir(), "go"), t.TempDir()
	writeFile(t, fakeGo, "#!/bin/sh\nmkdir \"${GOTMPDIR:-$TMPDIR}/go-build\" && kill -9 $$\n", 0o755)
	cmd := command(t, "-n", "1", fakeGo)
	cmd.Env = append(cmd.Env, "TMPDIR="+temp)
	got := finish(t, cmd)
	if left, _ := filepath.Glob(temp + "/*"); got.status != 137 || len(left) > 0 {
		t.Errorf("got %+v, and left %v", got, left)
	}
}
