//go:build cluster && linux

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	oneNode = "rank 0 uses [self shm shm shm]"
	cure    = "srun --mpi=pmi2"
)

func wantStatusOfAbort(t *testing.T, launch command, status int) {
	t.Helper()
	out, err := launch.with(built("probe"), "abort").run(t)
	if fmt.Sprint(err) != fmt.Sprint("exit status ", status) {
		t.Errorf("an abort gives %v, want status %d:\n%s", err, status, out)
	}
	expect(t, out, "Abort on rank 1 with code 7")
}

func TestHydra(t *testing.T) {
	hydra := command{launcher(t, "mpich", "mpiexec.hydra"), "-n", "4"}
	for name, launch := range map[string]command{"PMI_FD": hydra, "PMI_PORT": hydra.with("-pmi-port")} {
		t.Run(name, func(t *testing.T) {
			launch.with(built("probe"), "survey").mustSucceed(t, oneNode)
			checkHeat(t, launch)
			wantStatusOfAbort(t, launch, 7)
		})
	}
}

func TestOpenMPIsLauncherIsRefused(t *testing.T) {
	command{launcher(t, "openmpi", "mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "2", built("probe"), "survey"}.
		mustFail(t, "OMPI_COMM_WORLD_SIZE=2", cure)
}

func TestSlurm(t *testing.T) {
	srun := startSlurm(t, slurmNode{"localhost", "127.0.0.1", 8, nil}).with(installed(t, "srun"), "-n", "4")
	pmi2 := srun.with("--mpi=pmi2")
	t.Run("pmi2", func(t *testing.T) {
		pmi2.with(built("probe"), "survey").mustSucceed(t, oneNode)
		checkHeat(t, pmi2)
		wantStatusOfAbort(t, pmi2, 137)
	})
	t.Run("metrics targets", func(t *testing.T) {
		pmi2.with("env", "OMPI_MCA_metrics_address=9400", built("probe"), "targets").mustSucceed(t, "127.0.0.1:9400", "127.0.0.1:9403")
	})
	t.Run("no PMI is refused", func(t *testing.T) {
		srun.with("--mpi=none", built("probe"), "survey").mustFail(t, "SLURM_STEP_NUM_TASKS=4", cure)
	})
	for _, plugin := range []string{"none", "pmix"} {
		t.Run("a rendezvous serves under "+plugin, func(t *testing.T) { checkRendezvousUnder(t, srun.with("--mpi="+plugin)) })
	}
	for _, btl := range []string{"shm", "tcp"} {
		t.Run("a killed rank ends the job without -K over "+btl, func(t *testing.T) {
			pmi2.with("env", "OMPI_MCA_btl="+btl, built("probe"), "die").mustFail(t, "lost its peer", "rank 3")
		})
	}
}

const slurmConfig = `ClusterName=mica
AuthInfo=socket=%[1]s/munge
StateSaveLocation=%[1]s
SlurmdSpoolDir=%[1]s/%%n
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/%%n.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
%[2]s
PartitionName=all Nodes=ALL Default=YES
`

// slurmNode is a node of a Slurm cluster, and the command that runs another there.
type slurmNode struct {
	name, address string
	cpus          int
	enter         command
}

// startSlurm runs a cluster until the test ends, with its controller on the first node.
// It returns the command that runs a client there.
func startSlurm(t *testing.T, nodes ...slurmNode) command {
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	hosts := fmt.Sprintf("SlurmctldHost=localhost(%s)", nodes[0].address)
	for _, node := range nodes {
		hosts += fmt.Sprintf("\nNodeName=%s NodeAddr=%s CPUs=%d", node.name, node.address, node.cpus)
	}
	if err := os.WriteFile(file("slurm.conf"), fmt.Appendf(nil, slurmConfig, dir, hosts), 0o644); err != nil {
		t.Fatal(err)
	}
	on := func(node slurmNode) command { return node.enter.with("env", "SLURM_CONF="+file("slurm.conf")) }

	command{installed(t, "mungekey"), "--create", "--keyfile", file("key")}.mustSucceed(t)
	command{installed(t, "munged"), "--foreground", "--force", "--key-file", file("key"), "--socket", file("munge"),
		"--pid-file", file("munged.pid"), "--seed-file", file("seed")}.startDaemon(t)
	await(t, "munged listens", func() bool {
		_, err := os.Stat(file("munge"))
		return err == nil
	})
	on(nodes[0]).with(installed(t, "slurmctld"), "-D").startDaemon(t)
	for _, node := range nodes {
		on(node).with(installed(t, "slurmd"), "-D", "-N", node.name).startDaemon(t)
	}
	await(t, "Slurm's nodes are idle", func() bool {
		state, _ := on(nodes[0]).with(installed(t, "sinfo"), "--noheader", "--format=%t").run(t)
		return strings.TrimSpace(state) == "idle"
	})
	return on(nodes[0])
}

func (c command) startDaemon(t *testing.T) {
	var log strings.Builder
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if err := cmd.Wait(); t.Failed() {
			t.Logf("%v (%v):\n%s", c, err, &log)
		}
	})
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
