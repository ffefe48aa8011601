package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/internal/envvar"
	"github.com/mica-mpi/mica/internal/launch"
)

// allocation is a Slurm job of several nodes, whose engine is srun.
type allocation struct {
	nodes, slots int
	slotsHere    int
	inStep       bool // which holds CPUs that srun would wait for
}

// stepTasks returns how many times srun started this command, or 0 outside a step.
// Under srun --pty only one task has a user.
func stepTasks(environ []string) int {
	tasks, _ := strconv.Atoi(envvar.Get(environ, "SLURM_STEP_NUM_TASKS"))
	if envvar.Get(environ, "SLURM_PTY_PORT") != "" {
		return min(tasks, 1)
	}
	return tasks
}

// slurmAllocation reports false for one node, and where mpirun is one task of several.
func slurmAllocation(environ []string) (a allocation, ok bool) {
	get := func(name string) string { return envvar.Get(environ, "SLURM_"+name) }
	a.nodes, _ = strconv.Atoi(cmp.Or(get("JOB_NUM_NODES"), get("NNODES")))
	if cmp.Or(get("JOB_ID"), get("JOBID")) == "" || a.nodes < 2 || stepTasks(environ) > 1 {
		return a, false
	}
	// A step replaces the job's task counts with its own.
	counts := cmp.Or(get("TASKS_PER_NODE"), get("JOB_CPUS_PER_NODE"))
	if a.inStep = stepTasks(environ) > 0; a.inStep {
		counts = get("JOB_CPUS_PER_NODE")
	}
	perNode := expandCounts(counts)
	for _, count := range perNode {
		a.slots += count
	}
	a.slots = max(a.slots, a.nodes)

	// The shell of salloc runs outside the allocation, and has none of these.
	if cmp.Or(get("NODEID"), get("CPUS_ON_NODE"), envvar.Get(environ, "SLURMD_NODENAME")) != "" {
		a.slotsHere, _ = strconv.Atoi(get("CPUS_ON_NODE"))
		if node, _ := strconv.Atoi(get("NODEID")); !a.inStep && node >= 0 && node < len(perNode) {
			a.slotsHere = perNode[node]
		}
	}
	return a, true
}

var repeatedCount = regexp.MustCompile(`^(\d{1,6})(?:\(x(\d{1,6})\))?$`)

// expandCounts reads Slurm's list of a number for each node, such as 4(x2),3. It
// returns nil for anything else.
func expandCounts(list string) (counts []int) {
	for item := range strings.SplitSeq(list, ",") {
		match := repeatedCount.FindStringSubmatch(item)
		if match == nil {
			return nil
		}
		count, _ := strconv.Atoi(match[1])
		times, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		counts = append(counts, slices.Repeat([]int{count}, times)...)
	}
	return counts
}

// count returns the number of each program's ranks. One program alone fills the allocation.
func (a allocation) count(c *commandLine) (counts []int, size int, err error) {
	for _, p := range c.programs {
		if p.ranks == 0 && len(c.programs) > 1 {
			return nil, 0, p.needsCount()
		}
		count := cmp.Or(p.ranks, a.nodes*c.layout.ranksPer, a.slots)
		counts, size = append(counts, count), size+count
	}
	return counts, size, nil
}

func (a allocation) fitsThisNode(c *commandLine) bool {
	_, size, _ := a.count(c)
	l, counted := c.layout, c.programs[0].ranks > 0
	switch {
	case l.ranksPer > 0 && !isHardware(l.mapBy):
		return size <= min(a.slotsHere, l.ranksPer)
	case a.inStep && !counted:
		return true // the step, not the job, says what mpirun may fill
	case l.ranksPer > 0 && !counted, l.acrossHosts == "node" && size > 1:
		return false // it asks for ranks on other nodes, whatever the room here
	}
	return size <= a.slotsHere
}

func (allocation) name() engineName { return srun }

func (a allocation) reason() string {
	return fmt.Sprintf("it needs other nodes, or more than the %d slots that Slurm gave this node (--oversubscribe keeps it here)", a.slotsHere)
}

func (a allocation) find() (string, error) {
	path, err := exec.LookPath(string(srun))
	if err != nil {
		return "", fmt.Errorf("srun must start this job, because %s: %w", a.reason(), err)
	}
	return path, nil
}

// slurmBindings translates --bind-to.
var slurmBindings = map[string]string{
	"none": "none", "hwthread": "threads", "core": "cores", "numa": "ldoms", "package": "sockets", "socket": "sockets",
}

func (a allocation) plan(c *commandLine) (h handover, counts []int, err error) {
	counts, size, err := a.count(c)
	l := c.layout
	switch {
	case err != nil:
		return h, nil, err
	case l.ranksPer > 0 && size > a.nodes*l.ranksPer:
		return h, nil, fmt.Errorf("the ranks per node make room for %d of %d ranks on Slurm's %d nodes", a.nodes*l.ranksPer, size, a.nodes)
	case l.oversubscribe == "no" && size > a.slots:
		return h, nil, fmt.Errorf("%d ranks are more than the allocation's %d slots, and oversubscribing is forbidden", size, a.slots)
	case c.streams.InputRank >= size:
		return h, nil, fmt.Errorf("--stdin: a job of %d ranks has no rank %d", size, c.streams.InputRank)
	}
	input := strconv.Itoa(c.streams.InputRank)
	if c.streams.InputRank == launch.NoRank {
		input = "none"
	}
	afterDeath := []string{"--kill-on-bad-exit=1"}
	if c.survives {
		afterDeath = []string{"--kill-on-bad-exit=0", "--no-kill", "--wait=0"}
	}
	// Without --export, sbatch --export=NONE would keep the variables from the ranks.
	h.args = slices.Concat([]string{"--mpi=pmi2", "-n", strconv.Itoa(size)}, afterDeath, []string{"--export=ALL", "--input=" + input})
	h.flagIf(size > a.slots, "--overcommit")
	h.flagIf(a.inStep, "--overlap")
	h.flagIf(size < a.nodes && l.ranksPer == 0, fmt.Sprint("--nodes=", size))
	if l.ranksPer > 0 {
		h.args = append(h.args, fmt.Sprint("--nodes=", (size+l.ranksPer-1)/l.ranksPer), fmt.Sprint("--ntasks-per-node=", l.ranksPer))
	}
	h.flagIf(l.acrossHosts == "node" && l.ranksPer == 0, "--distribution=cyclic")
	h.flagIf(l.acrossHosts == "slot", "--distribution=block")
	h.flagIf(l.coresPerRank > 0, fmt.Sprint("--cpus-per-task=", l.coresPerRank))
	h.flagIf(l.bindTo != "", "--cpu-bind="+slurmBindings[l.bindTo])
	h.flagIf(c.streams.Tag || c.streams.TagRank, "--label")
	h.flagIf(c.timeout > 0, fmt.Sprint("--time=", roundUp(c.timeout, time.Minute)))
	return h, counts, nil
}
