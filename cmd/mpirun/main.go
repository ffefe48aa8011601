// Command mpirun starts the ranks of an MPI job on this machine, or hands a job for
// several machines over to Slurm's srun or MPICH's Hydra.
//
//	mpirun -n 4 ./app
//
// It takes the common flags of Open MPI's mpirun: see mpirun --help.
package main

import (
	"fmt"
	"os"

	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/internal/mca"
)

func main() {
	launch.KeepIfAsked()
	status, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "mpirun:", err)
	}
	os.Exit(status)
}

func run(args []string) (status int, err error) {
	cmd, err := parseCommandLine(args, os.Getenv("MPIEXEC_TIMEOUT"))
	switch {
	case err != nil:
		return statusUsage, err
	case cmd.help:
		fmt.Print(usage())
		return 0, nil
	case cmd.version:
		fmt.Println("Mica v" + mca.Version)
		return 0, nil
	}
	runJob, err := plan(cmd, os.Environ())
	if err != nil {
		return refusalStatus(err), err
	}
	for _, warning := range cmd.warnings {
		if !cmd.quiet {
			fmt.Fprintln(os.Stderr, "mpirun: warning:", warning)
		}
	}
	if cmd.reports.only {
		return 0, nil
	}
	if status, err = runJob(); err != nil {
		return 1, err
	}
	return status, nil
}
