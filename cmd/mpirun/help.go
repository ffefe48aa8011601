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

Starts up to %d ranks of an MPI job on this machine. A job for several machines is
handed over: to srun in a Slurm allocation, and to MPICH's Hydra given other hosts.
`, launch.MaxRanks)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, group := range flagGroups {
		fmt.Fprintf(table, "\n%s:\n", group.title)
		for _, f := range group.flags {
			fmt.Fprintf(table, "  %s %s\t%s\n", strings.Join(f.names, ", "), strings.Join(f.values, " "), f.help)
		}
	}
	_ = table.Flush() // a strings.Builder cannot fail
	text.WriteString(`
Rank 0 reads standard input. When a rank fails, mpirun ends the others and exits
with that rank's status, its abort code, or 128 plus its signal.

Examples:
  mpirun -n 4 go run ./examples/heat
  mpirun -n 8 --mca btl tcp --timeout 60 ./app
  mpirun -H a:32,b:32 ./app
  mpirun -n 1 ./manager : -n 3 ./worker
`)
	return text.String()
}

const noRecovery = failureEndsJob + ", and no rank is restarted"

// unsupported lists the flags of other launchers that this one lacks.
var unsupported = []struct{ names, instead string }{
	{"nolocal add-host add-hostfile", nameTheMachines},
	{"preload-files", "copy the files to every machine first"},
	{"dvm hnp ompi-server", "it has no daemons"},
	{"set-cwd-to-session-dir", "use --wdir"},
	{"xml xml-file xterm", "use --output"},
	{"enable-recovery continuous", noRecovery},
	{"report-uri", "it has no server for other jobs to reach"},
	{"unset-env prepend-env append-env", "use -x, or put env before the program"},
	{"d debug", "use --mca coll_base_verbose 10 or --mca btl_base_verbose 10"},
}

func flagNames() (names []string) {
	for _, group := range flagGroups {
		for _, f := range group.flags {
			names = append(names, f.names...)
		}
	}
	return names
}

func explainUnknownFlag(given string) error {
	for _, u := range unsupported {
		if isSpelling(given, strings.Fields(u.names)) {
			return fmt.Errorf("%s is not supported by Mica's mpirun: %s", given, u.instead)
		}
	}
	const maxTypos = 2
	for _, name := range flagNames() {
		if strings.HasPrefix(name, "--") && levenshtein.ComputeDistance(strings.TrimLeft(given, "-"), name[2:]) <= min(maxTypos, len(name)/4) {
			return fmt.Errorf("unknown flag %q; did you mean %s?", given, name)
		}
	}
	return fmt.Errorf("unknown flag %q; mpirun --help lists the flags", given)
}
