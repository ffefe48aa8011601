package colltest_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

// specimen is a component that fills one operation's slots.
type specimen struct {
	op   coll.Operation
	slot func(c *coll.Comm, below coll.Slot) coll.Slot
}

func (s specimen) Query(c *coll.Comm) (*coll.Module, error) {
	return &coll.Module{Priority: 100, Enable: func(below coll.Table) (coll.Slots, error) {
		if !below.Fills(s.op, coll.Blocking) {
			return nil, nil
		}
		return coll.Slots{s.op: s.slot(c, below[s.op])}, nil
	}}, nil
}

func (s specimen) run(suite colltest.Suite) error {
	suite.Operations = []coll.Operation{s.op}
	return suite.Run("specimen", s.option())
}

func (s specimen) option() mpi.Option {
	return mpi.WithComponents(coll.New("specimen", func() coll.Component { return s }))
}

// blocking makes a specimen of a blocking function, which may hand the call down.
func blocking(op coll.Operation, f func(c *coll.Comm, a *coll.Args, next coll.BlockingFunc) error) specimen {
	return specimen{op, func(c *coll.Comm, below coll.Slot) coll.Slot {
		return coll.Slot{Blocking: func(a *coll.Args) error { return f(c, a, below.Blocking) }}
	}}
}

// spoil makes a specimen that does damage after a correct call. It spares the children of
// a module beneath, whose buffers have no guard cells.
func spoil(op coll.Operation, damage func(c *coll.Comm, a *coll.Args)) specimen {
	return blocking(op, func(c *coll.Comm, a *coll.Args, next coll.BlockingFunc) error {
		if !a.IsChild() {
			defer damage(c, a)
		}
		return next(a)
	})
}

func scribble(b datatype.Buffer) { b.UnpackAt([]byte{1, 2, 3, 4}, 0) }

// scribblePastResult changes the end of a reduce-scatter's input in place, on a rank
// whose result is shorter.
func scribblePastResult(c *coll.Comm, a *coll.Args) {
	if a.InPlace && c.Size() > 1 && (len(a.BlockBytes) == 0 || a.BlockBytes[c.Rank()] < a.Recv.Len()) {
		a.Recv.UnpackAt([]byte{1, 2, 3, 4}, a.Recv.Len()-4)
	}
}

// poke changes the byte at an offset from the start of a buffer's first element.
func poke(b datatype.Buffer, offset int) {
	if memory, ok := b.Sub(0, min(1, b.Count())).Contiguous(); ok && len(memory) > 0 {
		*(*byte)(unsafe.Add(unsafe.Pointer(&memory[0]), offset)) ^= 1
	}
}

// allreduce has every rank gather all operands, and combine them in a given order.
func allreduce(order func(c *coll.Comm, a *coll.Args, ranks []int), input func(*coll.Args) datatype.Buffer) specimen {
	return blocking(coll.Allreduce, func(c *coll.Comm, a *coll.Args, next coll.BlockingFunc) error {
		if c.IsInter() {
			return next(a)
		}
		size, me := c.Size(), c.Rank()
		operands, ranks := make([][]byte, size), make([]int, size)
		for rank := range size {
			operands[rank], ranks[rank] = make([]byte, a.Bytes), rank
		}
		input(a).PackAt(operands[me], 0)
		var err error
		for step := 1; step < size; step++ {
			from := (me + size - step) % size
			err = cmp.Or(err, a.Exchange((me+step)%size, datatype.Bytes(operands[me]).Span(), from, datatype.Bytes(operands[from]).Span(), 0))
		}
		order(c, a, ranks)
		result := operands[ranks[0]]
		for _, rank := range ranks[1:] {
			err = cmp.Or(err, a.Kernel.Apply(result, result, operands[rank]))
		}
		a.Recv.UnpackAt(result, 0)
		return err
	})
}

func rankOrder(*coll.Comm, *coll.Args, []int) {}

func operand(a *coll.Args) datatype.Buffer {
	if a.InPlace {
		return a.Recv
	}
	return a.Send
}

// stale reads its input at the first start only.
var stale = specimen{coll.Allgather, func(_ *coll.Comm, below coll.Slot) coll.Slot {
	return coll.Slot{Persistent: func(a *coll.Args) (coll.Plan, error) {
		if a.InPlace {
			return below.Persistent(a)
		}
		kept, copied, started := make([]byte, a.Send.Len()), *a, false
		copied.Send = datatype.Bytes(kept)
		plan, err := below.Persistent(&copied)
		return coll.Plan{Free: plan.Free, Start: func() error {
			if !started {
				a.Send.PackAt(kept, 0)
			}
			started = true
			return plan.Start()
		}}, err
	}}
}}

var quick = colltest.Suite{Ranks: []int{2, 5}, SegmentBytes: []int{64}}

func TestASoundComponentPasses(t *testing.T) {
	if err := allreduce(rankOrder, operand).run(quick); err != nil {
		t.Error(err)
	}
}

func TestBrokenComponentsFail(t *testing.T) {
	for _, tc := range []struct {
		name     string
		specimen specimen
		want     string
	}{
		{"wrong operand order", allreduce(func(_ *coll.Comm, _ *coll.Args, ranks []int) {
			slices.Reverse(ranks)
		}, operand), "non-commutative"},
		{"own operand first", allreduce(func(c *coll.Comm, a *coll.Args, ranks []int) {
			if a.Op.Commutative() {
				ranks[0], ranks[c.Rank()] = c.Rank(), 0
			}
		}, operand), "bits differ"},
		{"ignores in place", allreduce(rankOrder, func(a *coll.Args) datatype.Buffer { return a.Send }), "in place"},
		{"stale persistent data", stale, "allgather_init"},
		{"overrun", spoil(coll.Bcast, func(_ *coll.Comm, a *coll.Args) {
			if t := a.Recv.Type(); t.Extent() == t.Size() {
				poke(a.Recv, a.Recv.Len())
			}
		}), "guard cell"},
		{"underrun", spoil(coll.Scatter, func(_ *coll.Comm, a *coll.Args) { poke(a.Recv, -1) }), "guard cell"},
		{"writes a gap", spoil(coll.Bcast, func(_ *coll.Comm, a *coll.Args) {
			if t := a.Recv.Type(); t.Extent() > t.Size() {
				poke(a.Recv, t.Size())
			}
		}), "gap"},
		{"changes the send buffer", spoil(coll.Alltoall, func(_ *coll.Comm, a *coll.Args) { scribble(a.Send) }), "send buffer"},
		{"writes rank 0's exscan", spoil(coll.Exscan, func(c *coll.Comm, a *coll.Args) {
			if c.Rank() == 0 {
				scribble(a.Recv)
			}
		}), "rank 0: element 0"},
		{"one root", spoil(coll.Gather, func(_ *coll.Comm, a *coll.Args) {
			if a.Root == 3 {
				scribble(a.Recv)
			}
		}), "root 3"},
		{"segment edge", spoil(coll.Bcast, func(_ *coll.Comm, a *coll.Args) {
			if a.Bytes == 65 {
				scribble(a.Recv)
			}
		}), "count 65"},
		{"intercommunicators", spoil(coll.ReduceScatter, func(c *coll.Comm, a *coll.Args) {
			if c.IsInter() {
				scribble(a.Recv)
			}
		}), "an intercommunicator"},
		{"writes ProcNull's block", spoil(coll.NeighborAlltoall, func(c *coll.Comm, a *coll.Args) {
			if sources, _, _ := c.Neighbors(); slices.Contains(sources, coll.ProcNull) {
				a.Recv.UnpackAt([]byte{1}, slices.Index(sources, coll.ProcNull)*a.Recv.Len()/len(sources))
			}
		}), "periodic [false]"},
		{"no barrier", blocking(coll.Barrier, func(*coll.Comm, *coll.Args, coll.BlockingFunc) error { return nil }), "left the barrier"},
		{"fails", blocking(coll.Scan, func(*coll.Comm, *coll.Args, coll.BlockingFunc) error {
			return errs.New(errs.ErrOp, "out of order")
		}), "out of order"},
		{"fills nothing", specimen{coll.Bcast, func(*coll.Comm, coll.Slot) coll.Slot { return coll.Slot{} }}, "serves none"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if err := tc.specimen.run(quick); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error that says %q", err, tc.want)
			}
		})
	}
}

// logRecorder keeps what a test logs.
type logRecorder struct {
	testing.TB
	text string
}

func (r *logRecorder) Logf(format string, args ...any) { r.text += fmt.Sprintf(format, args...) }

func TestAWritePastTheResultFailsOnlyWithKeepsInput(t *testing.T) {
	for _, op := range []coll.Operation{coll.ReduceScatterBlock, coll.ReduceScatter} {
		s, log := spoil(op, scribblePastResult), &logRecorder{TB: t}
		suite := colltest.Suite{Operations: []coll.Operation{op}, Ranks: []int{3}, SegmentBytes: []int{8}}
		if suite.Check(log, "specimen", s.option()); !strings.Contains(log.text, "changed past the") {
			t.Errorf("%v: the log has %q, want a warning", op, log.text)
		}
		suite.KeepsInput = true
		if err := s.run(suite); err == nil || !strings.Contains(err.Error(), "changed past the") {
			t.Errorf("%v: got %v, want an error about the input past the result", op, err)
		}
	}
}

func TestAWriteToTheSendSideFailsEveryOperation(t *testing.T) {
	for op := range coll.Operations() {
		if op == coll.Barrier || op == coll.Bcast {
			continue
		}
		err := spoil(op, func(_ *coll.Comm, a *coll.Args) {
			scribble(a.Send)
			for _, block := range a.SendBlocks {
				scribble(block)
			}
		}).run(colltest.Suite{Ranks: []int{2}, SegmentBytes: []int{8}})
		if err == nil || !strings.Contains(err.Error(), "send buffer") {
			t.Errorf("%v: got %v, want an error about the send buffer", op, err)
		}
	}
}

func TestAHangIsReportedWithWhatEachRankAwaits(t *testing.T) {
	deaf := blocking(coll.Bcast, func(c *coll.Comm, a *coll.Args, _ coll.BlockingFunc) error {
		return a.RecvFrom(1-c.Rank(), 7, a.Recv.Span())
	})
	err := deaf.run(colltest.Suite{Ranks: []int{2}, Timeout: 500 * time.Millisecond})
	for _, want := range []string{"hang", "world rank 0: bcast on an intracommunicator of size 2", "world rank 1: bcast",
		"waits for a message from world rank 0", "waits for a message from world rank 1"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
