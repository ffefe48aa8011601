//go:build cluster && linux

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

// checkHandover tries mpirun, which has two slots on each of two hosts.
func checkHandover(t *testing.T, mpirun command) {
	survey := command{built("probe"), "survey"}
	mpirun.with("-n", "4").with(survey...).mustSucceed(t, "rank 0 uses [self shm tcp tcp]")
	mpirun.with("--map-by", "node").with(survey...).mustSucceed(t, "rank 0 uses [self tcp shm tcp]")
	mpirun.with("-N", "1", "--bind-to", "none", "--timeout", "600").with(survey...).mustSucceed(t, "rank 0 uses [self tcp]")
	mpirun.with("--mca", "btl", "tcp", "-n", "1").with(survey...).with(":", "-n", "4").with(survey...).
		mustSucceed(t, "rank 0 uses [self tcp tcp tcp tcp]")

	const text = `it's "$(echo no)" \ * %t, a=b; -n`
	show := command{"sh", "-c", `printf '%s|%s|%s|%s|%s\n' $PMI_RANK "$V" "$PWD" "$1" "$2"; [ $PMI_RANK != 3 ] || { sleep 1; exit 42; }`, "sh", "", text}
	for _, flags := range []command{{"-x", "V=" + text}, {"-x", "V=" + text, "--wdir", "/usr"}} {
		dir, _ := os.Getwd()
		if len(flags) > 2 {
			dir = "/usr"
		}
		out, err := mpirun.with(flags...).with(show...).run(t)
		if fmt.Sprint(err) != "exit status 42" {
			t.Errorf("a rank's status of 42 gives %v:\n%s", err, out)
		}
		expect(t, out, "3|"+text+"|"+dir+"||"+text+"\n")
	}
}

func TestMpirunHandsOverToHydra(t *testing.T) {
	h := newHosts(t)
	ssh, err := netns.WriteRemoteShell(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	path := "PATH=" + filepath.Dir(launcher(t, "mpich", "mpiexec.hydra")) + ":" + os.Getenv("PATH")
	// Host 2 calls back by host 1's name, and there is no name service.
	mpirun := command{
		"ip", "netns", "exec", h.names[0], "unshare", "--uts", "sh", "-c", `hostname 10.9.0.1 && exec "$@"`, "sh",
		"env", path, built("mpirun"), "--mca", "plm_rsh_agent", ssh, "-H", "localhost:2," + h.names[1] + ":2",
	}
	checkHandover(t, mpirun)
	wantStatusOfAbort(t, mpirun, 7)
	mpirun.with("--timeout", "1", "sleep", "60").mustFail(t, "TIMED OUT")
}

func TestMpirunHandsOverToSlurm(t *testing.T) {
	client := newHosts(t).startSlurm(2)
	salloc := client.with(installed(t, "salloc"), "--nodes=2", "--ntasks-per-node=2")
	checkHandover(t, salloc.with(built("mpirun")))
	salloc.with("srun", "--ntasks=4", built("mpirun"), "-n", "3", built("probe"), "survey").
		mustSucceed(t, "srun started mpirun 4 times", "rank 0 uses [self shm shm]")

	log := filepath.Join(t.TempDir(), "log")
	script := fmt.Sprintf("%[1]s -n 2 %[2]s survey; %[1]s -n 3 --oversubscribe %[2]s survey; %[1]s --mca btl tcp -n 4 %[2]s survey", built("mpirun"), built("probe"))
	client.with(installed(t, "sbatch"), "--wait", "--nodes=2", "--ntasks-per-node=2", "--export=PATH,SLURM_CONF", "--output="+log, "--wrap="+script).mustSucceed(t)
	command{"cat", log}.mustSucceed(t, "rank 0 uses [self shm]", "rank 0 uses [self shm shm]", "rank 0 uses [self tcp tcp tcp]")
}
