package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/agnivade/levenshtein"

	"github.com/mica-mpi/mica/internal/launch"
)

func usage() string {
	var text strings.Builder
	fmt.Fprintf(&text, `Usage: mpirun [flags] program [arguments] [: [flags] program [arguments]]...

Starts up to %d ranks of an MPI job on this machine. For several machines, use
%s.

Flags:
`, launch.MaxRanks, clusterLaunchers)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range flags {
		fmt.Fprintf(table, "  %s %s\t%s\n", strings.Join(f.names, ", "), strings.Join(f.values, " "), f.help)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	text.WriteString(`
Rank 0 reads standard input. When a rank fails, mpirun ends the others and exits
with that rank's status, its abort code, or 128 plus its signal.

Examples:
  mpirun -n 4 go run ./examples/heat
  mpirun -n 8 --mca btl tcp --timeout 60 ./app
  mpirun -n 1 ./manager : -n 3 ./worker
`)
	return text.String()
}

const clusterLaunchers = "srun --mpi=pmi2 or MPICH's mpiexec.hydra"

// unsupported lists the flags of other launchers that this one lacks.
var unsupported = []struct{ names, instead string }{
	{"H host hosts f hostfile machinefile default-hostfile add-host add-hostfile nolocal launch-agent prefix preload-binary preload-files",
		"it starts ranks on this machine only; for several machines use " + clusterLaunchers},
	{"N c ppn npernode npersocket pernode use-hwthread-cpus", "give the total number of ranks with -n"},
	{"map-by rank-by rankfile rf bynode bycore byslot cpus-per-proc cpus-per-rank bind-to-core bind-to-socket",
		"use --bind-to, which deals the ranks out in order"},
	{"cpu-set cpu-list", "run mpirun under taskset -c LIST, with --bind-to if you like"},
	{"report-bindings display display-map display-allocation", "to see bindings, use --tag-output with the program: grep Cpus_allowed_list /proc/self/status"},
	{"nooversubscribe", "choose -n no larger than the number of cores"},
	{"wd wdir set-cwd-to-session-dir", "change directory first, or start the program as: env -C DIR program"},
	{"path", "give the program's path, or set PATH"},
	{"output output-filename timestamp-output merge-stderr-to-stdout xml xterm", "use --tag-output and the shell's redirections"},
	{"stdin", "rank 0 always reads standard input; redirect from /dev/null for none"},
	{"gmca omca pmixmca prtemca gpmixmca", "use --mca before the first program"},
	{"am", "use --tune"},
	{"env genv envlist genvlist", "use -x VAR=VALUE"},
	{"app configfile", "list the programs on the command line, separated by \":\""},
	{"report-state-on-timeout get-stack-traces", "--timeout alone reports where each rank is"},
	{"with-ft enable-recovery continuous max-restarts", "a failed rank always ends the job; restart it from a checkpoint"},
	{"q quiet", "leave it out: mpirun speaks only when a job fails"},
	{"v verbose d debug debug-daemons", "use --mca coll_base_verbose 10 or --mca btl_base_verbose 10"},
}

func explainUnknownFlag(given string) error {
	for _, u := range unsupported {
		if isSpelling(given, strings.Fields(u.names)) {
			return fmt.Errorf("%s is not supported by Mica's mpirun: %s", given, u.instead)
		}
	}
	const maxTypos = 2
	for _, f := range flags {
		name := f.names[len(f.names)-1]
		if strings.HasPrefix(name, "--") && levenshtein.ComputeDistance(strings.TrimLeft(given, "-"), name[2:]) <= min(maxTypos, len(name)/4) {
			return fmt.Errorf("unknown flag %q; did you mean %s?", given, name)
		}
	}
	return fmt.Errorf("unknown flag %q; mpirun --help lists the flags", given)
}
