//go:build cluster && linux

package cluster_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob/netns"
	"github.com/mica-mpi/mica/test/internal/soak"
)

const withFT = "OMPI_MCA_mpi_ft_enable=true"

var soakPlans = flag.Uint64("plans", 6, "how many jobs TestSoakOnTwoHosts runs")

// The jobs take turns between the rendezvous, which reports deaths, and srun, which does not.
func TestSoakOnTwoHosts(t *testing.T) {
	h := newHosts(t)
	srun := h.startSlurm(soak.Ranks/2).srunThatSurvives(t, soak.Ranks)
	for plan := range soak.Plan(*soakPlans) {
		job, out := command{built("survivor"), "soak", fmt.Sprint(plan)}, ""
		if plan%2 == 0 {
			out, _ = srun.with(job...).run(t) // whose status is that of a killed rank
			if strings.Contains(out, "Exited with exit code") {
				t.Fatalf("plan %d: a rank ended badly:\n%s", plan, out)
			}
		} else {
			out = h.soakByRendezvous(plan, job)
		}
		if err := plan.Check(out); err != nil {
			t.Fatal(err)
		}
		await(t, "no process is left", func() bool { return !isRunning(job) })
	}
}

func isRunning(c command) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	return slices.ContainsFunc(paths, func(path string) bool {
		words, _ := os.ReadFile(path) // the process may have gone
		return string(words) == strings.Join(c, "\x00")+"\x00"
	})
}

// startSlurm runs a cluster on the hosts, and returns the command that runs a client.
func (h *hosts) startSlurm(cpusEach int) command {
	var nodes []slurmNode // ip netns exec would hide the cgroups from slurmd
	for i, name := range h.names {
		nodes = append(nodes, slurmNode{name, netns.Address(i + 1), cpusEach, command{installed(h.t, "nsenter"), "--net=/run/netns/" + name}})
	}
	return startSlurm(h.t, nodes...)
}

func (c command) srunThatSurvives(t *testing.T, ranks int) command {
	return c.with(withFT, installed(t, "srun"), "--mpi=pmi2", "-n", strconv.Itoa(ranks), "--kill-on-bad-exit=0", "--no-kill", "--wait=0")
}

func (h *hosts) soakByRendezvous(plan soak.Plan, job command) (out string) {
	var ranks []*process
	for rank := range soak.Ranks {
		ranks = append(ranks, h.asRank(1+rank%2, rank, soak.Ranks).with(withFT).with(job...).start(h.t))
	}
	for rank, p := range ranks {
		if p.wait(); !plan.Dooms(rank) {
			out += p.wantExit(0)
		}
	}
	return out
}

// killThree has the first three of four ranks killed. So the last may go on only if it has
// proof of their deaths.
func (c command) killThree() command { return c.with(built("survivor"), "kill-first", "3") }

const lastGoesOn, deathIsNamed = "rank 3 goes on, with the sum 3", "mpirun: rank 0 was killed by signal 9"

func TestSurvivalUnderSlurm(t *testing.T) {
	client := newHosts(t).startSlurm(2)
	client.srunThatSurvives(t, 4).killThree().mustFail(t, lastGoesOn)
	mpirun := client.with(installed(t, "salloc"), "--nodes=2", "--ntasks-per-node=2", built("mpirun"), "--with-ft", "ulfm")
	mpirun.killThree().mustSucceed(t, lastGoesOn, deathIsNamed)
	wantStatusOfAbort(t, mpirun, 137)
}

// startSurvivors starts a rank on each of the hosts listed, and waits until all are running.
func (h *hosts) startSurvivors(hostOf []int, until int, settings ...string) (ranks []*process) {
	for rank, n := range hostOf {
		launch := h.asRank(n, rank, len(hostOf)).with(withFT).with(settings...)
		ranks = append(ranks, launch.with(built("survivor"), "until", strconv.Itoa(until)).start(h.t))
	}
	for _, p := range ranks {
		p.awaitOutput("running")
	}
	return ranks
}

func TestSurvivalUnderTheRendezvous(t *testing.T) {
	ranks := newHosts(t).startSurvivors([]int{1, 1, 2, 2}, 1)
	for _, p := range ranks[:3] {
		p.kill()
	}
	ranks[3].wantExit(0, lastGoesOn)
}

var shortTimeouts = []string{"OMPI_MCA_btl_tcp_peer_timeout=2s", "OMPI_MCA_boot_rendezvous_peer_timeout=2s"}

func TestOnlyOneSideOfACutLinkGoesOn(t *testing.T) {
	for name, tc := range map[string]struct {
		hostOf    []int
		host, sum int // of the side that goes on
	}{
		"the larger":                    {[]int{1, 1, 2, 2, 2}, 2, 9},
		"of equal ones, that of rank 0": {[]int{1, 2, 2, 1}, 1, 3},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosts(t)
			ranks := h.startSurvivors(tc.hostOf, len(tc.hostOf)-2, shortTimeouts...)
			h.unplug("eth0").mustSucceed(t)
			for rank, p := range ranks {
				if tc.hostOf[rank] == tc.host {
					p.wantExit(0, fmt.Sprint("goes on, with the sum ", tc.sum))
				} else {
					p.wantExit(1, "beyond a cut link")
				}
			}
		})
	}
}

// Rank 2 is patient, so it is still waiting when its link comes back. By then the others have
// given it up, and are either running or have finished.
func TestARankThatComesBackDoesNotGoOn(t *testing.T) {
	impatient := []string{"sh", "-c", `[ $RANK = 2 ] || export ` + strings.Join(shortTimeouts, " ") + `; exec "$@"`, "sh"}
	for name, until := range map[string]int{"running": 1, "finished": 2} {
		t.Run(name, func(t *testing.T) {
			h := newSwitchedHosts(t, 3)
			ranks := h.startSurvivors([]int{1, 2, 3}, until, impatient...)
			port := command{"ip", "-n", h.names.Switch(), "link", "set", "port3"}
			port.with("nomaster").mustSucceed(t)
			for _, p := range ranks[:2] {
				if p.awaitOutput("running on 2"); until == 2 {
					p.wantExit(0)
				}
			}
			port.with("master", "bridge0").mustSucceed(t)
			if out := ranks[2].wantExit(1); strings.Contains(out, "running on 1") {
				t.Error(out)
			}
			if until == 1 {
				ranks[0].kill()
				ranks[1].wantExit(0, "rank 1 goes on, with the sum 1")
			}
		})
	}
}
