package messages

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// processBTLs returns the btls that connect processes.
func processBTLs() []string {
	if runtime.GOOS == "linux" {
		return []string{"shm", "tcp"}
	}
	return []string{"tcp"}
}

// overEveryTransport runs body as goroutines and as processes. params are each name=value.
func overEveryTransport(t *testing.T, ranks int, body func(*mpi.Comm) error, params ...string) {
	t.Helper()
	t.Run("inproc", func(t *testing.T) {
		if err := mpi.Run(ranks, body, options(params)...); err != nil {
			t.Fatal(err)
		}
	})
	for _, btl := range processBTLs() {
		t.Run(btl, func(t *testing.T) {
			if output := testjob.Run(t, ranks, body, append(params, "btl="+btl)...).Stdout; output != "" {
				t.Log(output)
			}
		})
	}
}

func options(params []string) (opts []mpi.Option) {
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		opts = append(opts, mpi.WithParam(name, value))
	}
	return opts
}

// effort returns full, or less under the race detector, which is many times slower.
func effort(full, underRace int) int {
	if testjob.Race {
		return underRace
	}
	return full
}

func equal[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %+v, want %+v", what, got, want)
	}
	return nil
}

func hasClass(err, class error) error {
	if !errors.Is(err, class) {
		return fmt.Errorf("got the error %q, want one that matches %q", fmt.Sprint(err), class.Error())
	}
	return nil
}

// errorOf drops the status of a call.
func errorOf(_ mpi.Status, err error) error { return err }
