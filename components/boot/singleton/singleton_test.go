package singleton_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/boot/boottest"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	run := func(ctx context.Context, _ int, command []string) error {
		return exec.CommandContext(ctx, command[0], command[1:]...).Run()
	}
	boottest.Check(t, "singleton", boottest.Launcher{Run: run, MaxRanks: 1})
}

// startWith starts and ends a session that has just these launcher variables.
func startWith(t *testing.T, variables string, opts ...mpi.Option) error {
	for name := range strings.FieldsSeq("PMI_FD PMI_PORT PMI_SIZE OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS FLUX_JOB_SIZE PMIX_RANK") {
		t.Setenv(name, "")
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	s, err := mpi.Init(opts...)
	if err != nil {
		return err
	}
	if size := s.World().Size(); size != 1 {
		t.Errorf("%s: the job has %d ranks", variables, size)
	}
	return s.Finalize()
}

func TestAProcessOnItsOwnRunsAlone(t *testing.T) {
	for _, variables := range []string{"", "SLURM_NTASKS=4 SLURM_PROCID=0", "OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0", "SLURM_STEP_NUM_TASKS=1"} {
		if err := startWith(t, variables); err != nil {
			t.Errorf("%s: %v", variables, err)
		}
	}
}

func TestAParallelLaunchIsRefusedUnlessAsked(t *testing.T) {
	const noPMI, excluded = "offers no PMI-1: launch with", "correct the parameters that exclude it"
	for variables, cause := range map[string]string{
		"OMPI_COMM_WORLD_SIZE=2": noPMI, "SLURM_STEP_NUM_TASKS=4": noPMI, "PMI_SIZE=2": noPMI, "FLUX_JOB_SIZE=3": noPMI, "PMIX_RANK=0": noPMI,
		"PMI_SIZE=2 PMI_FD=99 OMPI_MCA_boot=^pmi":       excluded,
		"PMI_PORT=unused OMPI_MCA_boot_pmi_priority=-1": excluded,
	} {
		t.Run(variables, func(t *testing.T) {
			err := startWith(t, variables)
			for _, want := range []string{strings.Fields(variables)[0], cause, "mpi_singleton=true"} {
				if !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("error %q lacks %q", err, want)
				}
			}
			if err := startWith(t, variables, mpi.WithParam("mpi_singleton", "true")); err != nil {
				t.Error(err)
			}
		})
	}
}
