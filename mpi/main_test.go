package mpi_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// overEveryTransport runs body as goroutines, and as processes over shm with
// single and double copy and over tcp.
func overEveryTransport(t *testing.T, ranks int, body func(c *mpi.Comm) error) {
	t.Helper()
	t.Run("inproc", func(t *testing.T) { runGoroutines(t, ranks, body) })
	t.Run("tcp", func(t *testing.T) { testjob.Run(t, ranks, body, "btl=tcp") })
	if runtime.GOOS == "linux" {
		t.Run("shm", func(t *testing.T) { testjob.Run(t, ranks, body, "btl=shm") })
		t.Run("shm_double_copy", func(t *testing.T) {
			testjob.Run(t, ranks, body, "btl=shm", "btl_shm_single_copy_mechanism=none")
		})
	}
}

func runGoroutines(t *testing.T, ranks int, body func(c *mpi.Comm) error, opts ...mpi.Option) {
	t.Helper()
	if err := mpi.Run(ranks, body, append(opts, mpi.WithParam("mpi_hang_timeout", "1m"))...); err != nil {
		t.Fatal(err)
	}
}

// effort returns full, or less under the race detector, which is many times slower.
func effort(full, underRace int) int {
	if testjob.Race {
		return underRace
	}
	return full
}

// counting returns n values from first up.
func counting(first, n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(first + i)
	}
	return s
}

func unwritten(n int) []int32 { return slices.Repeat([]int32{-1}, n) }

func firstDifference[T comparable](got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
	return nil
}

func hasClass(err, class error) error {
	if !errors.Is(err, class) {
		return fmt.Errorf("got the error %q, want one that matches %q", fmt.Sprint(err), class.Error())
	}
	return nil
}

func equal[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %+v, want %+v", what, got, want)
	}
	return nil
}

// errorOf drops the status of a call.
func errorOf(_ mpi.Status, err error) error { return err }
