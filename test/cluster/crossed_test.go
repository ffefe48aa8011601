//go:build cluster && linux

package cluster_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mica-mpi/mica/test/internal/soak"
)

var (
	crossedDuration = flag.Duration("soak", 15*time.Second, "how long the TestCrossedSoak tests run")
	crossedSeed     = flag.Uint64("seed", 1, "the seed of their first job")
)

func TestCrossedSoakOfOneJob(t *testing.T) {
	h := newSwitchedHosts(t, soak.CrossedHosts)
	h.runCrossed(t, *crossedSeed, *crossedDuration)
	h.remove()
}

// A job has only so many ranks to lose, so in a long soak brief jobs add kills throughout.
func TestCrossedSoakOfManyJobs(t *testing.T) {
	const each = 20 * time.Second
	if *crossedDuration < 2*each {
		t.Skip("it needs a -soak of at least", 2*each)
	}
	h := newSwitchedHosts(t, soak.CrossedHosts)
	for seed, start := *crossedSeed+1, time.Now(); time.Since(start)+each < *crossedDuration; seed++ {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { h.runCrossed(t, seed, each) }) {
			return
		}
	}
	h.remove()
}

// crossedJob is a running job, whose ranks meet by the rendezvous.
type crossedJob struct {
	t *testing.T
	soak.Crossed
	ranks   []*process
	scraper *scraper
}

func (h *hosts) runCrossed(t *testing.T, seed uint64, duration time.Duration) {
	j, scratch := &crossedJob{t: t, Crossed: soak.Crossed{Seed: seed, Duration: duration, Dir: t.TempDir()}}, t.TempDir()
	plan, _ := json.Marshal(j.Crossed) // it has only numbers and text
	start, limit := time.Now(), duration+3*time.Minute
	for rank := range soak.CrossedRanks {
		launch := h.asRank(j.Host(rank), rank, soak.CrossedRanks).with(withFT, "OMPI_MCA_"+useTLS, "OMPI_MCA_btl_base_verbose=10",
			fmt.Sprint("OMPI_MCA_metrics_address=:", metricsPort), "OMPI_MCA_mpi_yield_when_idle=true", "OMPI_MCA_mpi_hang_timeout=1m",
			"TMPDIR="+scratch,
			"sh", "-ec", `mount --bind "$TMPDIR" /dev/shm; exec "$@"`, "sh")
		j.ranks = append(j.ranks, launch.with(built("crossed"), string(plan)).startFor(t, limit))
	}
	defer j.logIfFailed()
	j.scraper = h.newScraper(t, j.Crossed)
	j.watch(start.Add(limit - 10*time.Second))
	summary := j.summary(j.Survivors()[0])[0]
	j.scraper.checkAtRest(summary)
	j.finish(summary)

	if err := j.CheckFiles(summary.Saves); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("/dev/shm and $TMPDIR have %v: %v", left, err)
	}
	h.wantIdle(t)
	var cpu time.Duration
	for _, p := range j.ranks {
		cpu += p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
	}
	elapsed := time.Since(start).Seconds()
	t.Logf("%+v, %d scrapes, %.2f cores for %.0f s", summary, j.scraper.scrapes, cpu.Seconds()/elapsed, elapsed)
}

func (j *crossedJob) output(rank int) string { return readFile(j.t, j.ranks[rank].log) }

// summary is empty until the rank has ended its last round.
func (j *crossedJob) summary(rank int) []soak.Summary {
	return soak.Parse[soak.Summary](j.output(rank))
}

// watch reads the metrics and the checkpoint from outside, until the last round has ended.
func (j *crossedJob) watch(deadline time.Time) {
	for _, rank := range j.Survivors() {
		j.ranks[rank].awaitOutput("running\n")
	}
	unfinished := func(rank int) bool { return len(j.summary(rank)) == 0 }
	for generation := 0; slices.ContainsFunc(j.Survivors(), unfinished); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			for _, p := range j.ranks {
				_ = p.cmd.Process.Signal(syscall.SIGQUIT) // for its stacks, unless it is dead
			}
			for _, p := range j.ranks {
				p.wait()
			}
			j.t.Fatal("the job did not end in time")
		}
		j.scraper.scrapeAll()
		latest, err := j.ReadCheckpoint()
		if err != nil || latest < generation {
			j.t.Fatalf("after generation %d the checkpoint has %d: %v", generation, latest, err)
		}
		generation = latest
	}
}

// finish lets the survivors finalize, and checks how every rank ended.
func (j *crossedJob) finish(want soak.Summary) {
	for _, rank := range j.Survivors() {
		if err := j.ranks[rank].cmd.Process.Signal(syscall.SIGUSR1); err != nil {
			j.t.Fatal(err)
		}
	}
	for rank, p := range j.ranks {
		if slices.Contains(j.Survivors(), rank) {
			j.checkSurvivor(rank, want)
		} else if p.wait(); p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			j.t.Errorf("rank %d was to be killed, but ended with %v", rank, p.cmd.ProcessState)
		}
	}
}

func (j *crossedJob) checkSurvivor(rank int, want soak.Summary) {
	out := j.ranks[rank].wantExit(0, "tls=true")
	if strings.Contains(out, "tls=false") {
		j.t.Errorf("rank %d had a plain connection", rank)
	}
	if want.Members = j.Survivors(); !reflect.DeepEqual(j.summary(rank)[0], want) {
		j.t.Errorf("rank %d ends with %+v, want %+v", rank, j.summary(rank)[0], want)
	}
	samples := soak.Parse[soak.Usage](out)
	if len(samples) != soak.Stages+1 {
		j.t.Fatalf("rank %d gave %d samples, want one for each stage and one after Finalize", rank, len(samples))
	}
	description, err := soak.CheckFlat(samples[:soak.Stages], soak.CrossedRanks-len(want.Members))
	if j.t.Logf("rank %d: %s", rank, description); err != nil {
		j.t.Errorf("rank %d: %v", rank, err)
	}
	if last := samples[soak.Stages]; last.Sockets > 0 || last.SharedSegments > 0 {
		j.t.Errorf("after Finalize, rank %d still has %+v", rank, last)
	}
}

func (j *crossedJob) logIfFailed() {
	if !j.t.Failed() {
		return
	}
	routine := regexp.MustCompile(`(?m)^(level=INFO|.*goes on without a rank).*\n`)
	for rank := range j.ranks {
		j.t.Logf("rank %d, on host %d:\n%s", rank, j.Host(rank), routine.ReplaceAllString(j.output(rank), ""))
	}
}

// wantIdle confirms that no host has a process, or a socket but those in TIME-WAIT.
func (h *hosts) wantIdle(t *testing.T) {
	for i, name := range h.names {
		if pids := (command{"ip", "netns", "pids", name}).mustSucceed(t); pids != "" {
			t.Errorf("%s still has the processes %s", name, pids)
		}
		await(t, name+" has no socket", func() bool {
			return h.shell(i+1, "ss --no-header --tcp --udp --unix exclude time-wait").mustSucceed(t) == ""
		})
	}
}

// remove deletes switched hosts. The kernel takes a host's port from the bridge only once
// nothing holds its namespace.
func (h *hosts) remove() {
	for _, name := range h.names {
		command{"ip", "netns", "delete", name}.mustSucceed(h.t)
	}
	await(h.t, "the hosts' namespaces are gone", func() bool {
		return command{"ip", "-n", h.names.Switch(), "link", "show", "type", "veth"}.mustSucceed(h.t) == ""
	})
	command{"ip", "netns", "delete", h.names.Switch()}.mustSucceed(h.t)
}
