//go:build long

package osctest_test

import (
	"testing"

	"github.com/mica-mpi/mica/framework/osc/osctest"
	"github.com/mica-mpi/mica/mpi"
)

func TestManyPrograms(t *testing.T) {
	for component, batch := range map[string]string{"sm": "32k", "pt2pt": "1000"} {
		if err := (osctest.Suite{Seed: 1000, Programs: 20}).Run(component, mpi.WithParam("osc_pt2pt_batch_size", batch)); err != nil {
			t.Error(err)
		}
	}
}
