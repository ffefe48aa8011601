package mpi_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func sumsRanks(c *mpi.Comm) error {
	sum, err := mpi.AllreduceValue(c, c.Rank(), mpi.Sum)
	return errors.Join(err, equal("the sum", sum, c.Size()*(c.Size()-1)/2))
}

func withParams(settings string) (opts []mpi.Option) {
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		opts = append(opts, mpi.WithParam(name, value))
	}
	return opts
}

func TestAListForAnotherPMLIsSetAsideIfItLeavesNoTransport(t *testing.T) {
	for name, settings := range map[string]string{
		"exclusion":    "pml=ucx btl=^vader,tcp,openib",
		"self":         "pml=UCX btl=self",
		"absent":       "pml=cm btl=openib,uct",
		"without_ob1":  "pml=^ob1 btl=self,ofi",
		"mtl":          "mtl=psm2 btl=^sm,tcp",
		"tuned_by_ucx": "pml_ucx_priority=90 btl=self",
	} {
		t.Run(name, func(t *testing.T) {
			log := testjob.Run(t, 3, sumsRanks, strings.Fields(settings)...).Stderr
			cause, _, _ := strings.Cut(settings, "=")
			if err := errors.Join(mentionsAll(log, "ignoring btl=", "written for "+cause), equal("the number of lines", strings.Count(log, "\n"), 1)); err != nil {
				t.Error(err, log)
			}
		})
	}
	if log := logOfJob(t, withParams("pml=ucx btl=self")...); strings.Count(log, "ignoring btl=") != 1 {
		t.Errorf("goroutine ranks log:\n%s", log)
	}
}

func TestAListForAnotherPMLStandsIfItSuffices(t *testing.T) {
	log := testjob.Run(t, 2, func(c *mpi.Comm) error {
		return errors.Join(sumsRanks(c), equal("the transport", c.Transport(1-c.Rank()), "tcp"))
	}, "pml=ucx", "btl=self,tcp,uct").Stderr
	if err := errors.Join(mentionsAll(log, "names uct"), equal("the number of lines", strings.Count(log, "\n"), 1)); err != nil {
		t.Error(err, log)
	}
	if err := mpi.Run(1, sumsRanks, withParams("pml=ucx btl=openib")...); err != nil {
		t.Error(err)
	}
}

func TestAListForOb1ThatLeavesNoTransportIsAnError(t *testing.T) {
	for _, settings := range []string{"", "pml=ob1", "pml=^ucx", "pml=ob1 mtl=ofi", "mtl=^ofi"} {
		if err := refusedSaying(mpi.Run(2, sumsRanks, withParams(settings+" btl=self")...), "no transport reaches", "btl="); err != nil {
			t.Error(settings, err)
		}
	}
}

func TestGoroutineRanksGetTheVariablesOfTheEnvList(t *testing.T) {
	t.Setenv("TOL", "")
	t.Setenv("MODE", "")
	runGoroutines(t, 2, func(*mpi.Comm) error {
		return equal("the variables", os.Getenv("TOL")+os.Getenv("MODE"), "3fast")
	}, mpi.WithParam("mca_base_env_list", "TOL=3;MODE=fast"))
}
