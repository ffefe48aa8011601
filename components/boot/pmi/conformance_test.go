package pmi_test

import (
	"testing"

	"github.com/mica-mpi/mica/framework/boot/boottest"
	"github.com/mica-mpi/mica/internal/testjob"
)

func TestConformance(t *testing.T) { boottest.Check(t, "pmi", boottest.Launcher{Run: testjob.Mpirun}) }
