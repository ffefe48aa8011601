// Package singleton is the boot component of a process that runs as a job of one rank.
package singleton

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/mica-mpi/mica/framework/boot"
)

func init() { boot.Register("singleton", func() boot.Component { return component{} }) }

type component struct{}

func (component) Query(*boot.Process) boot.Offer { return boot.Offer{Alone: true} }

// Join keeps a parallel launch from running as many jobs of one rank, unless
// mpi_singleton asks for that.
func (component) Join(p *boot.Process) (boot.Job, error) {
	variable := parallelLaunchVariable()
	if p.Singleton || variable == "" {
		return &job{values: map[string][]byte{}}, nil
	}
	fault := "the launcher offers no PMI-1: launch with Mica's mpirun, MPICH's mpiexec.hydra or srun --mpi=pmi2"
	if os.Getenv("PMI_FD") != "" || os.Getenv("PMI_PORT") != "" {
		fault = "no boot component that speaks PMI-1 is allowed: correct the parameters that exclude it (boot_base_verbose=10 shows them)"
	}
	return nil, fmt.Errorf("%s=%s shows a parallel launch, but %s, or set the parameter mpi_singleton=true "+
		"(OMPI_MCA_mpi_singleton=true) to run each process as a job of one rank", variable, os.Getenv(variable), fault)
}

// parallelLaunchVariable returns the name of a variable which shows that this process
// is one of several, or "".
func parallelLaunchVariable() string {
	sized := false
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMI_SIZE", "FLUX_JOB_SIZE"} {
		size, err := strconv.Atoi(os.Getenv(variable))
		if err == nil && size > 1 {
			return variable
		}
		sized = sized || err == nil
	}
	for _, variable := range []string{"PMIX_RANK", "PMI_PORT"} {
		if !sized && os.Getenv(variable) != "" {
			return variable
		}
	}
	return ""
}

type job struct {
	mu     sync.Mutex
	values map[string][]byte
}

func (*job) Rank() int                   { return 0 }
func (*job) Size() int                   { return 1 }
func (*job) Barrier(time.Duration) error { return nil }
func (*job) Abort(int)                   {}
func (*job) Finalize() error             { return nil }

func (j *job) Put(key string, value []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.values[key] = value
	return nil
}

func (j *job) Get(key string) ([]byte, bool, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	value, found := j.values[key]
	return value, found, nil
}
