//go:build cluster && linux

package cluster_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

const withSecret = "MICA_JOB_SECRET=the-secret-of-the-cluster-tests"

// process is a command that runs beside the test.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	log string // the file of its output
}

func (c command) start(t *testing.T) *process {
	t.Helper()
	return c.startFor(t, time.Minute)
}

func (c command) startFor(t *testing.T, limit time.Duration) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	p := &process{t, exec.CommandContext(ctx, c[0], c[1:]...), filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.log)
	if err == nil {
		defer log.Close()
		p.cmd.Stdout, p.cmd.Stderr = log, log
		err = p.cmd.Start()
	}
	t.Cleanup(func() { cancel(); p.wait() })
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

func (p *process) wait() { _ = p.cmd.Wait() } // wantExit looks at the status

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	await(p.t, "a process says "+text, func() bool { return strings.Contains(readFile(p.t, p.log), text) })
}

// wantExit returns the output. The status of a killed process is -1.
func (p *process) wantExit(status int, wanted ...string) string {
	p.t.Helper()
	p.wait()
	out := readFile(p.t, p.log)
	if p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%v: %v, want status %d:\n%s", p.cmd.Args, p.cmd.ProcessState, status, out)
	}
	expect(p.t, out, wanted...)
	return out
}

// asRank returns the start of a command that runs on host n with no launcher, and finds rank 0 on host 1.
func (h *hosts) asRank(n, rank, size int) command {
	return command(h.names.On(n)).with("env", withSecret, fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", size), "MASTER_ADDR="+netns.Address(1))
}

func TestRendezvousAcrossHosts(t *testing.T) {
	h := newSwitchedHosts(t, 2)
	var ranks []*process
	for rank := range 4 {
		launch := h.asRank(1+rank/2, rank, 4)
		if rank < 2 { // Debian resolves a host's own name to a loopback address
			hostsFile := filepath.Join(t.TempDir(), "hosts")
			putFile(t, hostsFile, "127.0.1.1 first\n")
			launch = launch.with("MASTER_ADDR=first", "sh", "-ec", `mount --bind "$0" /etc/hosts; exec "$@"`, hostsFile)
		}
		ranks = append(ranks, launch.with(built("probe"), "survey").start(t))
	}
	ranks[0].wantExit(0, "rank 0 uses [self shm tcp tcp]", ":29501")
	ranks[1].wantExit(0)
	ranks[2].wantExit(0)
	ranks[3].wantExit(0, "rank 3 uses [tcp tcp shm self]")
}

func TestRendezvousRefusesASecondRankZero(t *testing.T) {
	h := newSwitchedHosts(t, 2)
	first := h.asRank(1, 0, 2).with(built("probe"), "survey").start(t)
	h.asRank(2, 0, 2).with(built("probe"), "survey").mustFail(t, "rank 0 is a duplicate")
	h.asRank(2, 1, 2).with(built("probe"), "survey").mustSucceed(t)
	first.wantExit(0, "refused a process")
}

func TestRendezvousListensOnlyOnLoopbackIfRankZeroIsThere(t *testing.T) {
	h := newUnjoinedHosts(t, 1)
	h.asRank(1, 1, 2).with("MASTER_ADDR=localhost", built("probe"), "survey").start(t)
	out := h.asRank(1, 0, 2).with("MASTER_ADDR=localhost", built("probe"), "survey").mustSucceed(t, "127.0.0.1:29501")
	if strings.Count(out, ":") != strings.Count(out, "127.0.0.1:") {
		t.Error(out)
	}
}

// The ranks make no call, so only the rendezvous can end them.
func TestRendezvousEndsBothSidesOfACut(t *testing.T) {
	h := newHosts(t)
	var ranks []*process
	for rank := range 4 {
		ranks = append(ranks, h.asRank(1+rank/2, rank, 4).with("OMPI_MCA_boot_rendezvous_peer_timeout=2s", built("probe"), "idle").start(t))
	}
	for _, p := range ranks {
		p.awaitOutput("idle")
	}
	time.Sleep(500 * time.Millisecond) // for the last acknowledgement
	h.unplug("eth0").mustSucceed(t)
	for _, p := range ranks {
		p.wantExit(1, "its host stopped answering")
	}
}

func TestAKilledJobLeavesNoFile(t *testing.T) {
	h := newUnjoinedHosts(t, 1)
	const script = `cp "$0" /run/probe
for dir in /dev/shm /tmp; do mount -t tmpfs scratch $dir; done
for rank in 0 1 2; do RANK=$rank /run/probe idle >/run/$rank & pids="$pids $!"; done
until [ -s /run/0 -a -s /run/1 -a -s /run/2 ]; do sleep 0.05; done
grep -c memfd /proc/$!/maps >/dev/null
kill -9 $pids; wait
echo "left: [$(find /dev/shm /tmp -mindepth 1)$(ss --no-header --listening --unix --tcp)]"`
	h.asRank(1, 0, 3).with("MASTER_ADDR=localhost", "unshare", "--mount", "sh", "-ec", "mount -t tmpfs scratch /run\n"+script, built("probe")).
		mustSucceed(t, "left: []")
}

// checkRendezvousUnder is for a launcher of 4 ranks on one host that offers no PMI-1.
func checkRendezvousUnder(t *testing.T, launch command) {
	launch = launch.with("env", withSecret, "MASTER_ADDR=localhost")
	launch.with(built("probe"), "survey").mustSucceed(t, oneNode)
	wantStatusOfAbort(t, launch, 7)
}

func TestRendezvousUnderOpenMPIsLauncher(t *testing.T) {
	checkRendezvousUnder(t, command{launcher(t, "openmpi", "mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "4"})
}
