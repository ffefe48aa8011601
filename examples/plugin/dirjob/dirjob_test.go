package dirjob

import (
	"testing"

	"github.com/mica-mpi/mica/framework/boot/boottest"
)

func TestConformance(t *testing.T) {
	boottest.Check(t, "dir", boottest.Launcher{Run: Launch})
}
