package ompiinfo_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// algorithmsRun returns the algorithm that each operation's metrics name.
func algorithmsRun(g prometheus.Gatherer) (map[string]string, error) {
	families, err := g.Gather()
	ran := map[string]string{}
	for _, f := range families {
		for _, m := range f.Metric {
			labels := map[string]string{}
			for _, l := range m.Label {
				labels[l.GetName()] = l.GetValue()
			}
			if operation, ok := labels["operation"]; ok {
				ran[operation] = labels["algorithm"]
			}
		}
	}
	return ran, err
}

func TestExplainShowsWhoWouldStartTheProcess(t *testing.T) {
	for _, tc := range []struct{ launcherFD, args, want string }{
		{"", "", "explain:boot:component:singleton:priority:0\n"},
		{"", "", "explain:boot:component:pmi:declined:neither PMI_FD nor PMI_PORT is set\n"},
		{"99", "", "explain:boot:component:pmi:priority:50\n"},
		{"99", "--mca mpi_singleton 1", "explain:boot:component:pmi:declined:mpi_singleton is set\n"},
		{"", "--mca boot_rendezvous_size 2", "explain:boot:component:rendezvous:priority:40\n"},
		{"", "--mca boot pmi", "explain:boot:component:singleton:declined:it is excluded by boot="},
	} {
		t.Setenv("PMI_FD", tc.launcherFD)
		got := output(t, "--explain --parsable "+tc.args)
		if !strings.Contains(got, tc.want) || !strings.Contains(got, "explain:component:tuned:priority:30\n") {
			t.Errorf("%+v:\n%s", tc, got)
		}
	}
}

func TestExplainAgreesWithAJobOfProcesses(t *testing.T) {
	for _, tc := range []struct{ ranks, bytes int }{{1, 8}, {2, 1 << 20}, {5, 8}, {4, 64 << 10}} {
		t.Run(fmt.Sprint(tc.ranks), func(t *testing.T) {
			registry := prometheus.NewRegistry()
			body := func(c *mpi.Comm) error {
				explained := decoded[struct {
					Transport string
					Slots     []struct{ Slot, Component, Algorithm string }
				}](t, fmt.Sprintf("--explain -n %d --bytes %d", tc.ranks, tc.bytes))
				if got := c.Transport(tc.ranks - 1); len(explained.Slots) != 66 || c.Rank() == 0 && got != explained.Transport {
					return fmt.Errorf("the job uses %s, but is explained as %+v", got, explained)
				}
				buffer := func(blocks int) mpi.Buffer { return mpi.Slice(make([]float64, blocks*tc.bytes/8)) }
				err := errors.Join(c.Barrier(), c.Bcast(buffer(1), 0), c.Allreduce(buffer(1), buffer(1), mpi.Sum),
					c.Reduce(buffer(1), buffer(1), mpi.Sum, 0), c.Scan(buffer(1), buffer(1), mpi.Sum),
					c.Allgather(buffer(1), buffer(tc.ranks)), c.Alltoall(buffer(tc.ranks), buffer(tc.ranks)),
					mpi.WaitAll(c.Iallreduce(buffer(1), buffer(1), mpi.Sum)))
				ran, gatherErr := algorithmsRun(registry)
				if len(ran) != 8 {
					return fmt.Errorf("the metrics name %v, want 8 operations", ran)
				}
				for _, s := range explained.Slots {
					if algorithm, ok := ran[s.Slot]; c.Provider(s.Slot) != s.Component || ok && algorithm != s.Algorithm {
						err = errors.Join(err, fmt.Errorf("%s runs %q, but is explained as %+v", c.Provider(s.Slot), algorithm, s))
					}
				}
				return errors.Join(err, gatherErr)
			}
			job := testjob.Job{Ranks: tc.ranks, Params: []string{"mca_base_param_files=none"}}
			if result := job.Launch(t, func() { mpi.Main(body, mpi.WithRegisterer(registry)) }); result.Status != 0 {
				t.Error(result.Stdout, result.Stderr)
			}
		})
	}
}
