//go:build linux

package jobs

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// endAfterDeaths is a rank's main function. Ranks 0 and 2 die, and rank 1 then ends as END says.
func endAfterDeaths() {
	end := os.Getenv("END")
	if end == "early" && os.Getenv("PMI_RANK") == "0" {
		die()
	}
	rank := -1
	mpi.Main(func(world *mpi.Comm) error {
		switch rank = world.Rank(); {
		case rank == 0, end == "all":
			world.Crash()
		case rank == 2:
			os.Exit(3)
		}
		c, err := mpi.Survive(world, (*mpi.Comm).Barrier)
		if err != nil {
			return err
		}
		time.Sleep(map[string]time.Duration{"late": 1200 * time.Millisecond}[end]) // longer than mpirun's grace after a failure
		switch {
		case rank == 1 && end == "abort":
			c.Abort(7)
		case rank == 1 && end == "error":
			return errors.New("no good")
		case end == "hang":
			_, _ = c.Recv(mpi.Buffer{}, 1-c.Rank(), 0)
		}
		return c.Barrier()
	})
	if rank == 1 && end == "status" {
		os.Exit(5)
	}
}

func TestMpirunOutlivesDeaths(t *testing.T) {
	const goesOn = "; the job goes on without it"
	deaths := []string{"rank 0 was killed by signal 9 (SIGKILL)" + goesOn, "rank 2 exited with status 3 without calling Finalize" + goesOn}
	for end, want := range map[string]struct {
		status int
		texts  []string
	}{
		"late":   {0, deaths},
		"abort":  {7, []string{"Abort on rank 1"}},
		"error":  {1, []string{"rank 1: no good"}},
		"status": {5, append(deaths, "rank 1 exited with status 5")},
		"all":    {128 + 9, []string{"no rank survived"}},
		"early":  {128 + 9, []string{"rank 0 was killed"}},
		"hang":   {110, []string{"dead", "has lost world ranks"}},
	} {
		job := testjob.Job{Ranks: 4, Params: []string{"mpi_ft_enable=true"}, Env: []string{"END=" + end}}
		if end == "hang" {
			job.Timeout = 3 * time.Second
		}
		result := job.Launch(t, endAfterDeaths)
		if result.Status != want.status {
			t.Errorf("%s: the status is %d, want %d:\n%s", end, result.Status, want.status, result.Stderr)
		}
		for _, text := range want.texts {
			if !strings.Contains(result.Stderr, text) {
				t.Errorf("%s: %q is missing from:\n%s", end, text, result.Stderr)
			}
		}
	}
}
