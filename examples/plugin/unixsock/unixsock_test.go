package unixsock

import (
	"testing"

	"github.com/mica-mpi/mica/framework/btl/btltest"
)

func TestConformance(t *testing.T) {
	btltest.Check(t, "unix")
}
