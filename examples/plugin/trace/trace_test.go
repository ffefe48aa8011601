package trace

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

type record struct {
	Name, Ph, ID string
	Pid          int
	Args         struct{ Comm string }
}

func read(t *testing.T, path string) (records []record) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &records)
	}
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestConformanceOfEverySlot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	colltest.Suite{Ranks: []int{1, 3}, SegmentBytes: []int{256}}.Check(t, "trace", mpi.WithParam("coll_trace_file", path))
	traced := map[string]bool{}
	for _, r := range read(t, path) {
		traced[r.Name] = true
	}
	for op := range coll.Operations() {
		for _, form := range []coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent} {
			if !traced[op.Slot(form)] {
				t.Errorf("the timeline has no %s", op.Slot(form))
			}
		}
	}
}

func TestTimelineHasEveryCallOfEveryRank(t *testing.T) {
	const ranks, rounds, name = 3, 1000, "\"]},\\\n<b>" // enough rounds to flush on the way
	path := filepath.Join(t.TempDir(), "trace.json")
	if err := os.WriteFile(path, []byte("stale"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := mpi.Run(ranks, func(world *mpi.Comm) error {
		world.SetName(name)
		again, err := world.BarrierInit()
		for i := 0; i < rounds && err == nil; i++ {
			err = errors.Join(again.Start(), world.Barrier(), mpi.WaitAll(again, world.Ibarrier()))
		}
		return errors.Join(err, again.Free())
	}, mpi.WithParam("coll_trace_file", path))
	if err != nil {
		t.Fatal(err)
	}

	type kind struct {
		rank        int
		name, phase string
	}
	got, want, began := map[kind]int{}, map[kind]int{}, map[string]bool{}
	for rank := range ranks {
		want[kind{rank, "process_name", "M"}], want[kind{rank, "barrier", "X"}] = 1, rounds
		for _, phase := range []string{"b", "e"} {
			want[kind{rank, "ibarrier", phase}], want[kind{rank, "barrier_init", phase}] = rounds, rounds
		}
	}
	for _, r := range read(t, path) {
		got[kind{r.Pid, r.Name, r.Ph}]++
		if r.Ph != "M" && r.Args.Comm != name {
			t.Fatalf("the communicator is named %q, want %q", r.Args.Comm, name)
		}
		if known := began[r.ID]; r.Ph == "b" && known || r.Ph == "e" && !known {
			t.Fatalf("%+v does not pair up", r)
		}
		began[r.ID] = true
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnwritableFileStopsTheJob(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "trace.json")
	err := mpi.Run(2, (*mpi.Comm).Barrier, mpi.WithParam("coll_trace_file", path))
	if !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), "coll_trace_file") {
		t.Errorf("got %v, want an ErrArg that names the parameter", err)
	}
}
