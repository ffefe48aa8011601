package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/envvar"
	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/params"
)

const tuneVariable = envvar.ParameterPrefix + "mca_base_envar_file_prefix"

// Exit statuses for a job that never started, as a shell gives them.
const (
	statusUsage         = 2
	statusCannotExecute = 126
	statusNotFound      = 127
)

var (
	errNotFound      = errors.New("no such program")
	errNotExecutable = errors.New("it is not an executable file")
)

func refusalStatus(err error) int {
	switch {
	case errors.Is(err, errNotFound):
		return statusNotFound
	case errors.Is(err, errNotExecutable):
		return statusCannotExecute
	default:
		return statusUsage
	}
}

// plan decides how the job starts, and returns the function that runs it. Whatever
// can be refused is refused here, once, before any rank starts.
func plan(cmd *commandLine, environ []string) (run func() (status int, err error), err error) {
	tune, err := tuneSetting(cmd.tuneFiles)
	if err != nil {
		return nil, err
	}
	models, sets := make([]launch.Rank, len(cmd.programs)), make([]*params.Set, len(cmd.programs))
	for i, p := range cmd.programs {
		if models[i], sets[i], err = prepare(p, environ, slices.Concat(tune, cmd.programs[0].env, p.env, p.ownEnv)); err != nil {
			return nil, err
		}
	}
	settings := cmd.withPRTE(sets[0].Unregistered(), environ)
	if tasks := stepTasks(environ); tasks > 1 {
		cmd.warnf("srun started mpirun %d times, and each runs a job of its own; for one job, leave out srun, or replace mpirun with --mpi=pmi2", tasks)
	}
	if e := chooseEngine(cmd, settings, environ); e != nil {
		cmd.survives = sets[0].For("mpi", "").Bool(params.Spec{Name: "ft_enable"}, false).Get()
		h, err := planHandover(e, cmd, settings, models, environ)
		return h.run, err
	}
	job, err := planJob(cmd, settings, models, sets)
	return func() (int, error) { return launch.Run(job) }, err
}

// planJob places the ranks on this machine, prints the reports and writes the metrics
// targets. Models and sets hold a rank of each program, and its parameters.
func planJob(cmd *commandLine, settings []params.Description, models []launch.Rank, sets []*params.Set) (job launch.Job, err error) {
	if err := thisMachine.check(cmd); err != nil {
		return job, err
	}
	cmd.adopt(settings, thisMachine.check)
	placed, err := place(cmd.layout, cmd.programs, thisMachine)
	if err != nil {
		return job, err
	}

	job = launch.Job{Streams: cmd.streams, Timeout: cmd.timeout}
	var metricsAddresses []string // by rank
	for i, rank := range models {
		address := sets[i].For("metrics", "").String(params.Spec{Name: "address"}, "").Get()
		for range placed.counts[i] {
			rank.CPUs = placed.cpus[len(job.Ranks)]
			job.Ranks, metricsAddresses = append(job.Ranks, rank), append(metricsAddresses, address)
		}
	}
	if job.Streams.InputRank >= len(job.Ranks) {
		return job, fmt.Errorf("--stdin: a job of %d ranks has no rank %d", len(job.Ranks), job.Streams.InputRank)
	}
	if cmd.metricsTargets != "" {
		if err := writeTargets(cmd.metricsTargets, metricsAddresses); err != nil {
			return job, fmt.Errorf("--metrics-targets: %w", err)
		}
	}
	if err := cmd.reports.writePID(); err != nil {
		return job, fmt.Errorf("--report-pid: %w", err)
	}
	cmd.reports.print(job.Ranks, placed.slots)
	return job, nil
}

// tuneSetting names the files by absolute path, since a rank may change directory.
func tuneSetting(files []string) (env []string, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		if _, err := os.Stat(file); err != nil {
			return nil, fmt.Errorf("--tune: cannot read %q: %w", file, errors.Unwrap(err))
		}
		if paths[i], err = filepath.Abs(file); err != nil {
			return nil, fmt.Errorf("--tune: %w", err)
		}
		if strings.Contains(paths[i], ",") {
			return nil, fmt.Errorf("--tune: the path %q holds a comma, which separates files", paths[i])
		}
	}
	return []string{tuneVariable + "=" + strings.Join(paths, ",")}, nil
}
