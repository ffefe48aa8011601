package btltest_test

import (
	"testing"

	"github.com/mica-mpi/mica/framework/btl/btltest"
)

func TestShm(t *testing.T) { btltest.Check(t, "shm") }
