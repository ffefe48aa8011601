package main

import (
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
