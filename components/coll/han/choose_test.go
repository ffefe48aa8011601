package han_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

func providers(want map[string]string) func(*mpi.Comm) error {
	return func(c *mpi.Comm) error {
		for slot, component := range want {
			if got := c.Provider(slot); got != component {
				return fmt.Errorf("%s is served by %q, want %q", slot, got, component)
			}
		}
		data := block(c.Rank(), 0, 5)
		return cmp.Or(allCalls(c, 5), mpi.WaitAll(c.Iallreduce(mpi.InPlace, mpi.Slice(data), mpi.Sum)))
	}
}

func TestItServesOnlyWhereThereAreTwoLevels(t *testing.T) {
	run(t, "AAB", providers(map[string]string{"allreduce": "han", "igatherv": "han", "barrier_init": "han", "scan": "tuned", "ialltoallv": "libnbc"}))
	run(t, "ABC", providers(map[string]string{"allreduce": "tuned", "iallreduce": "libnbc"}))
	run(t, "AAA", providers(map[string]string{"gather": "tuned", "iallreduce": "libnbc"}))
	run(t, "AAB", providers(map[string]string{"allreduce": "tuned"}), "coll_han_priority=-1")
}

func TestItHasOnlyTheFormsThatTheLevelsHave(t *testing.T) {
	run(t, "AAB", func(c *mpi.Comm) error {
		if got := fmt.Sprintf("%q", []string{c.Provider("bcast"), c.Provider("ibcast"), c.Provider("gatherv")}); got != `["han" "" "tuned"]` {
			return fmt.Errorf("the providers are %s", got)
		}
		return allCalls(c, 5)
	}, "coll=han,tuned")
}

func TestForcedAlgorithmsAndRulesTakeEffect(t *testing.T) {
	run(t, "AAB", providers(map[string]string{"allreduce": "tuned", "iallreduce": "han", "bcast": "han"}), "coll_tuned_allreduce_algorithm=ring").
		expectCalls("operation=allreduce", "algorithm=ring")
	run(t, "AAB", providers(map[string]string{"iallreduce": "libnbc", "allreduce_init": "libnbc"}), "coll_libnbc_iallreduce_algorithm=binomial").
		expectCalls("operation=iallreduce", "algorithm=binomial")

	rules := filepath.Join(t.TempDir(), "rules.json")
	if err := os.WriteFile(rules, []byte(`{"collectives": {"bcast": [{"rules": [{"alg": "knomial"}]}]}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, "AAB", providers(map[string]string{"bcast": "tuned", "reduce": "han"}), "coll_tuned_dynamic_rules_filename="+rules).
		expectCalls("operation=bcast", "algorithm=knomial")
}

func TestARequestsInfoTakesEffect(t *testing.T) {
	for algorithm, info := range map[string]mpi.Info{
		"two_level": {"color": "red"},
		"pipeline":  {"coll_han_pipeline_threshold": "8"},
		"ring":      {"coll_libnbc_iallreduce_algorithm": "ring"},
	} {
		run(t, "AAB", func(c *mpi.Comm) error {
			data := block(c.Rank(), 0, 5)
			request, err := c.AllreduceInit(mpi.InPlace, mpi.Slice(data), mpi.Sum, info)
			if err != nil {
				return err
			}
			return same(cmp.Or(request.Start(), mpi.WaitAll(request), request.Free()), data, total(c.Size(), 0, 5))
		}).expectCalls("algorithm=" + algorithm)
	}
}

// levelNotes is a component that notes the blocking calls of world rank 0 on other communicators.
type levelNotes struct{ notes *[]string }

func (n levelNotes) Query(c *coll.Comm) (*coll.Module, error) {
	return &coll.Module{Priority: 90, Fill: func(op coll.Operation, below coll.Slot) coll.Slot {
		if c.Name() == "world" || c.WorldRank(c.Rank()) != 0 {
			return coll.Slot{}
		}
		return coll.Slot{Blocking: func(a *coll.Args) error {
			*n.notes = append(*n.notes, fmt.Sprint(op, " on ", c.Size()))
			return below.Blocking(a)
		}}
	}}, nil
}

func TestOtherComponentsServeTheLevels(t *testing.T) {
	var notes []string
	component := coll.New("notes", func() coll.Component { return levelNotes{&notes} })
	err := mpi.Run(5, func(c *mpi.Comm) error { return calls["allreduce"].run(c, 5) }, append(placed("ABABA"), mpi.WithComponents(component))...)
	if want := []string{"reduce on 3", "allreduce on 2", "bcast on 3"}; err != nil || !slices.Equal(notes, want) {
		t.Errorf("got %q and %v, want %q", notes, err, want)
	}
}
