//go:build linux

package jobs

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/test/internal/soak"
)

var (
	soakPlans = flag.Uint64("plans", soakJobs, "how many jobs of each kind the soak tests run")
	firstPlan = flag.Uint64("first-plan", 0, "the seed of the first")
)

// lockedBuilder takes the lines of many ranks.
type lockedBuilder struct {
	sync.Mutex
	text strings.Builder
}

func (b *lockedBuilder) Write(line []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(line)
}

func TestSoakOfGoroutines(t *testing.T) {
	twoNodes := mpi.WithNodes(0, 1, 1, 0, 0, 1, 0, 1)
	for name, opts := range map[string][]mpi.Option{
		"inproc":      nil,
		"han":         {twoNodes, mpi.WithParam("btl_inproc_across_nodes", "true")},
		"han_over_sm": {twoNodes, mpi.WithParam("btl", "shm,tcp,self")},
	} {
		t.Run(name, func(t *testing.T) {
			opts = append(opts, mpi.WithParam("mpi_ft_enable", "true"), mpi.WithParam("mpi_hang_timeout", "30s"))
			for i := range *soakPlans {
				plan, out := soak.Plan(*firstPlan+i), new(lockedBuilder)
				err := mpi.Run(soak.Ranks, func(world *mpi.Comm) error { return plan.Run(world, out) }, opts...)
				if err == nil {
					err = plan.Check(out.text.String())
				}
				if err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func TestSoakOfProcesses(t *testing.T) {
	main := func() {
		plan, _ := strconv.ParseUint(os.Getenv("PLAN"), 10, 64)
		fmt.Println("pid", os.Getpid())
		mpi.Main(func(world *mpi.Comm) error { return soak.Plan(plan).Run(world, os.Stdout) })
	}
	for i := range 2 * *soakPlans {
		plan, temporary := soak.Plan(*firstPlan+i), ""
		if !testjob.IsRank() {
			temporary = t.TempDir()
		}
		result := testjob.Job{
			Ranks: soak.Ranks, Timeout: time.Minute, Params: []string{"mpi_ft_enable=true", "btl=" + transports[plan%2]},
			Env: []string{fmt.Sprint("PLAN=", plan), "TMPDIR=" + temporary},
		}.Launch(t, main)
		if err := plan.Check(result.Stdout + result.Stderr); err != nil {
			t.Fatal(err)
		}
		if result.Status != 0 {
			t.Fatalf("plan %d: mpirun exited with %d:\n%s", plan, result.Status, result.Stderr)
		}
		for _, match := range regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(result.Stdout, -1) {
			if _, err := os.Stat("/proc/" + match[1]); err == nil {
				t.Fatalf("plan %d: process %s is left", plan, match[1])
			}
		}
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Fatalf("plan %d: files are left: %v (%v)", plan, left, err)
		}
	}
}
