package coll_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// module is a component of priority 90 that is no more than its Enable.
type module func(c *coll.Comm, below coll.Table) (coll.Slots, error)

func (m module) Query(c *coll.Comm) (*coll.Module, error) {
	return &coll.Module{Priority: 90, Enable: func(below coll.Table) (coll.Slots, error) { return m(c, below) }}, nil
}

func (m module) option() mpi.Option {
	return mpi.WithComponents(coll.New("nest", func() coll.Component { return m }))
}

// overShm makes goroutine ranks use btl shm, and so coll sm.
var overShm = mpi.WithParam("btl", "^inproc,tcp")

func run(t *testing.T, ranks int, m module, body func(*mpi.Comm) error, opts ...mpi.Option) {
	t.Helper()
	if err := mpi.Run(ranks, body, append(opts, m.option(), mpi.WithParam("mpi_hang_timeout", "20s"))...); err != nil {
		t.Fatal(err)
	}
}

// effort returns full, or less under -short.
func effort(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

func everySlot() colltest.Suite {
	return colltest.Suite{Ranks: []int{1, effort(5, 3)}, SegmentBytes: []int{effort(256, 16)}, KeepsInput: true}
}

// childOf returns the child that does all of a's work.
func childOf(a *coll.Args, on coll.Target) coll.Child {
	return coll.Child{
		On: on, Operation: a.Operation, InPlace: a.InPlace, Send: a.Send, Recv: a.Recv, SendBlocks: a.SendBlocks,
		RecvBlocks: a.RecvBlocks, BlockBytes: a.BlockBytes, Root: a.Root, Kernel: a.Kernel,
	}
}

// forward serves every form of a call by one child.
func forward(on coll.Target) coll.Slot {
	return coll.Slot{
		Blocking: func(a *coll.Args) error { return a.RunChild(childOf(a, on)) },
		Nonblocking: func(a *coll.Args) error {
			a.StartChild(childOf(a, on), nil)
			return nil
		},
		Persistent: func(a *coll.Args) (coll.Plan, error) { return a.PrepareChild(childOf(a, on), nil) },
	}
}

func ranksWhere(size int, keep func(rank int) bool) (ranks []int) {
	for rank := range size {
		if keep(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func everyone(c *coll.Comm) (*coll.Subcomm, error) {
	return c.Subcomm(ranksWhere(c.Size(), func(int) bool { return true }))
}

// iallreduce is the module that fills that one slot.
func iallreduce(start func(c *coll.Comm, below coll.Table, a *coll.Args)) module {
	return func(c *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Allreduce: {Nonblocking: func(a *coll.Args) error {
			start(c, below, a)
			return nil
		}}}, nil
	}
}

// sum runs an Iallreduce of n elements rank+i, and checks the result if it succeeds.
func sum(c *mpi.Comm, n int) error {
	data := make([]int, n)
	for i := range data {
		data[i] = c.Rank() + i
	}
	if _, err := c.Iallreduce(mpi.InPlace, mpi.Slice(data), mpi.Sum).Wait(); err != nil {
		return err
	}
	for i, got := range data {
		if want := c.Size()*(c.Size()-1)/2 + c.Size()*i; got != want {
			return fmt.Errorf("element %d of the sum is %d, want %d", i, got, want)
		}
	}
	return nil
}

func failsSaying(err error, phrase string, classes ...error) error {
	if !slices.ContainsFunc(classes, func(class error) bool { return errors.Is(err, class) }) || !strings.Contains(err.Error(), phrase) {
		return fmt.Errorf("got the error %q, want one of %q that says %q", fmt.Sprint(err), classes, phrase)
	}
	return nil
}
