package rma

import (
	"testing"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
)

func TestTheShortLockIsTakenOnlyFromADeadHolder(t *testing.T) {
	if got := len(Bytes([]control{{}})); got != controlBytes {
		t.Fatalf("a control has %d bytes, want %d", got, controlBytes)
	}
	for name, tc := range map[string]struct {
		failed []int
		cause  error
		taken  bool
	}{
		"alive":                 {nil, nil, false},
		"dead":                  {[]int{1}, errs.ErrProcFailed, true},
		"cut off":               {[]int{1}, errs.ErrArg, false},
		"the window has failed": {[]int{0, 1}, errs.ErrProcFailed, false},
	} {
		w := &Window{Comm: new(comm.Comm), Holder: 1, Parts: make([]Part, 2)}
		w.Expose(nil)
		w.Own().control.holder.Store(2)
		w.Parts[1].watched.Store(true)
		for _, rank := range tc.failed {
			w.Parts[rank].Fail(tc.cause)
		}
		if got := w.TryAcquire(w.Own()); got != tc.taken {
			t.Errorf("%s: TryAcquire gives %v", name, got)
		}
	}
}
