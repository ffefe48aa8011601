package osctest_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/framework/osc/osctest"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

func TestBuiltIns(t *testing.T) {
	if testjob.Race { // which makes a program many times slower
		if err := errors.Join(osctest.Suite{Programs: 1}.Run("sm"), osctest.Suite{Programs: 1}.Run("pt2pt")); err != nil {
			t.Error(err)
		}
		return
	}
	t.Run("sm", func(t *testing.T) { osctest.Check(t, "sm") })
	t.Run("pt2pt", func(t *testing.T) { osctest.Check(t, "pt2pt") })
	t.Run("pt2pt/small_batches_over_tcp", func(t *testing.T) {
		err := osctest.Suite{Seed: 100, Programs: 1}.Run("pt2pt", mpi.WithParam("btl_inproc_across_nodes", "false"),
			mpi.WithParam("osc_pt2pt_batch_size", "5001"), mpi.WithParam("osc_pt2pt_max_batches", "3"))
		if err != nil {
			t.Error(err)
		}
	})
}

func TestBuiltInsOverProcesses(t *testing.T) {
	for _, job := range [][2]string{{"sm", "shm"}, {"pt2pt", "shm"}, {"pt2pt", "tcp"}} {
		t.Run(job[0]+"_over_"+job[1], func(t *testing.T) {
			if job[1] == "shm" && runtime.GOOS != "linux" {
				t.Skip("shm needs Linux")
			}
			testjob.Run(t, 3, func(c *mpi.Comm) error { return osctest.Suite{Seed: 200, Programs: 1}.CheckComm(c, job[0]) }, "btl="+job[1])
		})
	}
}

// faulty serves a window of one rank, and spoils each access as it is told.
type faulty struct {
	spoil func(*osc.Access)
	env   *framework.Env
}

func (f *faulty) Open(env *framework.Env) error {
	f.env = env
	return nil
}

func (f *faulty) Query(w *osc.Window) (*osc.Offer, error) {
	if w.Size() > 1 {
		return &osc.Offer{Declined: "there are several ranks"}, nil
	}
	var lock, serving sync.Mutex
	module := &osc.Module{
		Start: func(_ int, a osc.Access) error {
			serving.Lock()
			defer serving.Unlock()
			f.spoil(&a)
			data := make([]byte, a.DataBytes())
			a.Data.Buffer.PackAt(data, a.Data.Offset)
			result, err := w.Serve([]osc.Operation{a.Operation}, data, nil)
			a.Result.Buffer.UnpackAt(result, a.Result.Offset)
			return err
		},
		Flush:  func(_ int, done func(error)) { f.env.Go(func() { done(nil) }) },
		Lock:   func(int, bool) error { lock.Lock(); return nil },
		Unlock: func(int, bool) { lock.Unlock() },
	}
	return &osc.Offer{Enable: func() (*osc.Module, error) { return module, nil }}, nil
}

func TestFaultsAreFound(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*osc.Access)
		want  string
	}{
		"none":            {func(*osc.Access) {}, ""},
		"no stride":       {func(a *osc.Access) { a.Run.Stride = 0 }, "want"},
		"nothing fetched": {func(a *osc.Access) { a.Fetch = a.Operator == osc.CompareAndSwap }, "want"},
		"beyond the part": {func(a *osc.Access) { a.Run.Offset += 8 }, "outside a part"},
		"reductions replace": {func(a *osc.Access) {
			if op, element := a.Operator.Reduction(); op != nil && element.Size() == 8 {
				a.Operator = osc.Replace
			}
		}, "want"},
	} {
		component := osc.New("faulty", func() osc.Component { return &faulty{spoil: tc.spoil} })
		err := osctest.Suite{}.Run("faulty", mpi.WithComponents(component))
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, tc.want)
		}
	}
	if err := (osctest.Suite{}).Run("absent"); err == nil {
		t.Error("a component that does not exist passes")
	}
}
