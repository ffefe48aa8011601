package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/launch"
	"github.com/mica-mpi/mica/params"
)

const (
	parameterPrefix = "OMPI_MCA_"
	tuneVariable    = parameterPrefix + "mca_base_envar_file_prefix"
)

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

// planJob works out each rank's executable, environment and CPUs, and writes
// the metrics targets. Whatever can be refused is refused here, once, before
// any rank starts.
func planJob(cmd *commandLine, environ []string) (launch.Job, error) {
	job := launch.Job{Streams: launch.Streams{Tag: cmd.tagOutput}, Timeout: cmd.timeout}
	tune, err := tuneSetting(cmd.tuneFiles)
	if err != nil {
		return job, err
	}
	var metricsAddresses []string // by rank
	for _, p := range cmd.programs {
		count, err := rankCount(p, len(cmd.programs), len(job.Ranks))
		if err != nil {
			return job, err
		}
		path, err := findProgram(p.args[0])
		if err != nil {
			return job, fmt.Errorf("cannot start %q: %w", p.args[0], err)
		}
		env := slices.Concat(tune, cmd.programs[0].env, p.env)
		set, err := params.Load(params.Sources{Environ: slices.Concat(environ, env)})
		if err != nil {
			return job, err
		}
		rank := launch.Rank{Path: path, Args: p.args, Env: slices.Concat(set.Exports(), env)}
		address := set.For("metrics", "").String(params.Spec{Name: "address"}, "").Get()
		for range count {
			job.Ranks, metricsAddresses = append(job.Ranks, rank), append(metricsAddresses, address)
		}
	}
	if err := bind(job.Ranks, cmd.bindTo); err != nil {
		return job, fmt.Errorf("--bind-to %s: %w", cmd.bindTo, err)
	}
	if cmd.metricsTargets != "" {
		if err := writeTargets(cmd.metricsTargets, metricsAddresses); err != nil {
			return job, fmt.Errorf("--metrics-targets: %w", err)
		}
	}
	return job, nil
}

func rankCount(p program, programs, ranksSoFar int) (int, error) {
	switch {
	case p.ranks == 0 && programs == 1:
		return launch.Cores(), nil
	case p.ranks == 0:
		return 0, fmt.Errorf("%q needs -n, as each of several programs does", p.args[0])
	case ranksSoFar+p.ranks > launch.MaxRanks:
		return 0, fmt.Errorf("the programs add up to more than %d ranks, which is the limit", launch.MaxRanks)
	default:
		return p.ranks, nil
	}
}

// findProgram looks in PATH and then, as Open MPI does, in the current directory.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil && !strings.Contains(name, "/") {
		path, err = exec.LookPath("./" + name)
	}
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, fs.ErrNotExist) || name == "":
		return "", errNotFound
	default:
		return "", errNotExecutable
	}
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

// bind deals the ranks out over the hardware, starting over when it runs out.
func bind(ranks []launch.Rank, bindTo string) error {
	if bindTo == "" {
		return nil
	}
	domains, err := launch.Domains(bindLevels[bindTo])
	if err != nil {
		return err
	}
	for i := range ranks {
		ranks[i].CPUs = domains[i%len(domains)]
	}
	return nil
}
