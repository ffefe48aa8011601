package main

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A program is a library and a way to start its ranks.
type program string

const (
	mica       program = "Mica"
	openMPI    program = "Open MPI"
	mpich      program = "MPICH"
	goroutines program = "Goroutines"
	processes  program = "Processes"
	fromC      program = "Mica from C" // the twin, on libmpi_abi
	unbound    program = "Unbound"     // Mica, as mpirun starts it by default
	baseline   program = "Baseline"    // another build, started as the set's first program is
)

// peerHugePages has malloc ask for the transparent huge pages that Mica gets for large buffers.
const peerHugePages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

func (p program) isPeer() bool {
	_, found := peers[p]
	return found
}

// measures reports whether the program has the benchmark: C has no heap to count.
func (p program) measures(c benchCase) bool {
	return !p.isPeer() && p != fromC || !strings.HasPrefix(c.Benchmark, "allocs-")
}

// A launcher knows how to start each program on this machine.
type launcher struct {
	*toolbox
	machine
	unbound, isolate bool
}

func (l *launcher) confines(s set) bool { return s.cores > 0 && s.cores < len(l.cpus) }

func (l *launcher) oversubscribed(s set) bool {
	// Each host would bind its ranks to the same cores.
	return s.Network != nil || s.Ranks > l.Cores || s.cores > 0 && s.Ranks > s.cores
}

// binds reports whether the program's ranks get a core each. Goroutines cannot, so
// neither do the processes beside them.
func (l *launcher) binds(s set, p program) bool {
	if p == baseline {
		p = s.Programs[0]
	}
	return !l.oversubscribed(s) && !l.confines(s) && (p.isPeer() || (p == mica || p == fromC) && !l.unbound)
}

// programs leaves MPICH out where ranks outnumber cores: it spins away whole time slices.
func (l *launcher) programs(s set) []program {
	return slices.DeleteFunc(slices.Clone(s.Programs), func(p program) bool { return p == mpich && l.oversubscribed(s) && !s.longCalls })
}

// command returns all of a job's command line but its batch time and cases.
func (l *launcher) command(s set, p program) (argv []string) {
	if l.isolate {
		argv = append(argv, "unshare", "-n", "sh", "-c", `ip link set lo up && exec "$@"`, "sh")
	}
	if l.confines(s) {
		argv = append(argv, "taskset", "-c", strings.Join(l.cpus[:s.cores], ","))
	}
	ranks, binding := strconv.Itoa(s.Ranks), "none"
	if l.binds(s, p) {
		binding = "core"
	}
	commands := l.commands(p)
	if p == baseline {
		p = s.Programs[0]
	}
	mpibench := []string{filepath.Join(commands, "mpibench"), "--format", "csv"}
	switch p {
	case goroutines:
		return slices.Concat(argv, mpibench, []string{"--goroutines", ranks})
	case fromC: // Its buffers come from malloc, as the peers' do.
		return append(argv, "env", peerHugePages, filepath.Join(commands, "mpirun"), "-n", ranks, "--bind-to", binding, filepath.Join(commands, "twin"))
	case mpich:
		return append(argv, "env", peerHugePages, "UCX_TLS=sm,self", l.installed(p, "bin", "mpiexec"), "-n", ranks, "-bind-to", binding, l.twin(p))
	case openMPI:
		argv = append(argv, "env", peerHugePages, l.installed(p, "bin", "mpirun"), "-n", ranks, "--bind-to", binding)
		return slices.Concat(argv, l.openMPIFlags(s), []string{l.twin(p)})
	}
	argv = append(argv, filepath.Join(commands, "mpirun"), "-n", ranks, "--bind-to", binding)
	if s.tcp {
		argv = append(argv, "--mca", "btl", "tcp")
	}
	if p == processes {
		argv = append(argv, "--mca", "coll", "^sm")
	}
	return append(argv, mpibench...)
}

func (l *launcher) openMPIFlags(s set) []string {
	flags := []string{"--allow-run-as-root", "--mca", "pml", "ob1"}
	if l.oversubscribed(s) {
		flags = append(flags, "--oversubscribe")
	}
	// It yields unasked only if the whole machine has too few cores for the ranks: it sees neither taskset nor threads.
	if l.oversubscribed(s) || slices.ContainsFunc(s.cases, benchCase.hasThreads) {
		flags = append(flags, "--mca", "mpi_yield_when_idle", "1")
	}
	if s.Network != nil {
		return append(flags, "--mca", "btl", "self,sm,tcp")
	}
	if s.tcp {
		return append(flags, "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")
	}
	return append(flags, "--mca", "btl", "self,sm")
}
