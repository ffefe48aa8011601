//go:build abi

package abi

import (
	"bufio"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestHandlerAfterDlopen(t *testing.T) {
	t.Parallel()
	mpirun().with(compile(t, command{"cc", "-I" + installed("include")}, "testdata/loaded.c", "-ldl")).run(t)
}

func TestPythonKeepsItsSignals(t *testing.T) {
	t.Parallel()
	if output := mpirun().with("python3", testdata("interrupted.py")).run(t); output != strings.Repeat("interrupted\n", 4) {
		t.Errorf("it printed:\n%s", output)
	}
}

// Go's code makes dlopen put all of the library's thread-local data in glibc's static reserve. That
// has under 2 KiB for a whole process, and other libraries, such as OpenMP's, need it too.
func TestThreadLocalDataIsSmall(t *testing.T) {
	for _, segment := range openELF(t, installed("lib/libmpi_abi.so.1")).Progs {
		if segment.Type == elf.PT_TLS && segment.Memsz > 128 {
			t.Errorf("a thread has %d bytes", segment.Memsz)
		}
	}
}

func TestJobInTrouble(t *testing.T) {
	t.Parallel()
	program := compile(t, mpichCC(), "testdata/trouble.c")
	for trouble, want := range map[string]int{
		"fault": 128 + int(syscall.SIGSEGV), "terminate": 128 + int(syscall.SIGTERM), "broken pipe": 128 + int(syscall.SIGPIPE),
		"abort in a handler": 42,
	} {
		output, err := mpirun().with(program, trouble).try(t)
		if exit, _ := errors.AsType[*exec.ExitError](err); exit == nil || exit.ExitCode() != want || strings.Contains(output, "goroutine") {
			t.Errorf("%s: got %v, want status %d and no dump of Go's:\n%s", trouble, err, want, output)
		}
	}
}

// started is a job that has been started, with both of its streams in one.
type started struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func (c command) start(t *testing.T) started {
	t.Helper()
	cmd := c.in(t, t.TempDir())
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test has ended, and so does the job
	return started{cmd, input, bufio.NewReader(output)}
}

// await reads until each of some texts has been printed.
func (s started) await(t *testing.T, wanted ...string) {
	t.Helper()
	var seen string
	for _, want := range wanted {
		for !strings.Contains(seen, want) {
			line, err := s.output.ReadString('\n')
			if seen += line; err != nil {
				t.Fatalf("want %q in:\n%s", want, seen)
			}
		}
	}
}

func (s started) finish(t *testing.T) string {
	t.Helper()
	s.input.Close()
	rest, err := io.ReadAll(s.output)
	if err := errors.Join(err, s.Wait()); err != nil {
		t.Fatalf("%v:\n%s", err, rest)
	}
	return string(rest)
}

func TestHangReports(t *testing.T) {
	t.Parallel()
	job := mpirun().with("--mca", "mpi_hang_timeout", "1s", compile(t, mpichCC(), "testdata/trouble.c"), "hang").start(t)
	job.await(t, "Recv from 0, tag 7") // by the rank itself
	if err := job.Process.Signal(syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	job.await(t, "rank 3 is in Recv from 0, tag 7\n", "rank 3 is the odd one out")
}

// freePort returns a port of loopback that has one more free port after it.
func freePort(t *testing.T) int {
	t.Helper()
	for range 100 {
		first, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		port := first.Addr().(*net.TCPAddr).Port
		second, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1))
		first.Close()
		if err == nil {
			second.Close()
			return port
		}
	}
	t.Fatal("found no two free ports")
	return 0
}

func TestMetrics(t *testing.T) {
	program := compile(t, mpichCC(), "testdata/paused.c")
	address := fmt.Sprint("127.0.0.1:", freePort(t))
	job := mpirun().with("-n", "2", "--mca", "metrics_address", address, program).start(t)
	job.await(t, "paused")
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if metrics, err := io.ReadAll(response.Body); !regexp.MustCompile(`(?mi)^mica_calls_total\{.*"bcast".*\} 3$`).Match(metrics) {
		t.Errorf("want 3 calls of Bcast (%v) in:\n%s", err, metrics)
	}
	job.finish(t)
}

func TestRendezvous(t *testing.T) {
	program := compile(t, mpichCC(), "testdata/sum.c")
	common := onMica().with("WORLD_SIZE=4", "MICA_JOB_SECRET=the secret of this test", fmt.Sprint("OMPI_MCA_boot_rendezvous_address=127.0.0.1:", freePort(t)))
	var ranks []started
	for rank := range 4 {
		ranks = append(ranks, common.with(fmt.Sprint("RANK=", rank), program).start(t))
	}
	var output string
	for _, rank := range ranks {
		output += rank.finish(t)
	}
	expect(t, output, sumOnMica)
}
