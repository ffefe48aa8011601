package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyRankZeroReadsStdin(t *testing.T) {
	cmd := command(t, append([]string{"--tag-output"}, shell(3, "cat; printf end >&2")...)...)
	cmd.Stdin = strings.NewReader("a\nb\n")
	got := finish(t, cmd)
	got.stderr = sortedLines(got.stderr)
	want := result{0, "[1,0]<stdout>: a\n[1,0]<stdout>: b\n", "[1,0]<stderr>: end|[1,1]<stderr>: end|[1,2]<stderr>: end"}
	if got != want {
		t.Errorf("got %+v", got)
	}
}

func TestLongLinesStayWhole(t *testing.T) {
	got := mpirun(t, shell(4, `for i in 1 2 3; do head -c 300000 /dev/zero | tr '\0' $PMI_RANK; echo; done`)...)
	var want []string
	for _, digit := range "000111222333" {
		want = append(want, strings.Repeat(string(digit), 300000))
	}
	if got.status != 0 || sortedLines(got.stdout) != strings.Join(want, "|") {
		t.Errorf("status %d, stderr %q, %d bytes in %d lines", got.status, got.stderr, len(got.stdout), strings.Count(got.stdout, "\n"))
	}
}

func TestClosedStdoutEndsTheJob(t *testing.T) {
	cmd := command(t, shell(2, "yes $$")...)
	_, output := start(t, cmd, 1)
	output.Close()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 141 {
		t.Errorf("got %v, want status 141", err)
	}
}

func TestAWrapperMayUseTheDescriptorsOfShells(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("no bash")
	}
	const script = `for fd in $(seq 3 255); do eval "exec $fd>&1"; done; "$@"`
	if got := mpirun(t, "-n", "2", "bash", "-c", script, "bash", self, "rank", "exchange", "finalize"); got != (result{}) {
		t.Errorf("got %+v", got)
	}
}

func TestRanksInheritTheCallersDescriptorsUnderAnyLimit(t *testing.T) {
	for _, limit := range []string{"64", "256", "1024"} {
		cmd := command(t, append(shell(2, `echo seven >&7; exec 3>&1 4>&1; "$@"`), "sh", self, "rank", "exchange", "finalize")...)
		link := filepath.Join(t.TempDir(), "mpirun")
		if err := os.Symlink(self, link); err != nil {
			t.Fatal(err)
		}
		cmd.Path = "/bin/sh"
		cmd.Args = append([]string{"sh", "-c", `ulimit -n $0; PATH=$1:$PATH; shift; exec mpirun "$@" 7>&1`, limit, filepath.Dir(link)}, cmd.Args[1:]...)
		if got := finish(t, cmd); got != (result{0, "seven\nseven\n", ""}) {
			t.Errorf("ulimit -n %s: got %+v", limit, got)
		}
	}
}
