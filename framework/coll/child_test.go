package coll_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

var onTheTableBeneath module = func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
	slots := coll.Slots{}
	for op := range coll.Operations() {
		slots[op] = forward(below)
	}
	return slots, nil
}

func TestEverySlotRunsAsAChild(t *testing.T) {
	suite := everySlot()
	suite.Check(t, "nest", onTheTableBeneath.option())

	suite.Operations, suite.Ranks = []coll.Operation{coll.Bcast, coll.Reduce}, []int{5}
	suite.Check(t, "nest", onTheTableBeneath.option(), mpi.WithParam("coll_adapt_priority", "80"), mpi.WithParam("coll_adapt_bcast_segment_size", "64"))
}

// inPieces reduces each element by a child of its own. Odd ranks start them backwards.
func inPieces(c *coll.Comm, on coll.Target, a *coll.Args) {
	n := a.Recv.Count()
	left, outcome := n, error(nil)
	done := func(err error) {
		if left, outcome = left-1, cmp.Or(outcome, err); left == 0 {
			a.Finish(outcome)
		}
	}
	call, recv, kernel := a.Call, a.Recv, a.Kernel
	for i := range n {
		if c.Rank()%2 == 1 {
			i = n - 1 - i
		}
		piece := recv.Sub(i, 1)
		call.StartChild(coll.Child{On: on, Operation: coll.Reduce, Tag: i, InPlace: true, Recv: piece, Kernel: kernel}, func(err error) {
			if err != nil {
				done(err)
				return
			}
			call.StartChild(coll.Child{On: on, Operation: coll.Bcast, Tag: i, Recv: piece}, done)
		})
	}
}

func TestManyChildrenInAnyOrderFromManyGoroutines(t *testing.T) {
	m := iallreduce(func(c *coll.Comm, below coll.Table, a *coll.Args) { inPieces(c, below, a) })
	body := func(world *mpi.Comm) error {
		failures := make([]error, 8)
		var group sync.WaitGroup
		for i := range failures {
			c, err := world.Dup()
			if err != nil {
				return err
			}
			group.Go(func() { failures[i] = errors.Join(sum(c, effort(300, 20)), sum(c, 1), c.Free()) })
		}
		group.Wait()
		return errors.Join(failures...)
	}
	run(t, 4, m, body)
	run(t, 4, m, body, mpi.WithParam("coll_adapt_priority", "80"), mpi.WithParam("coll_adapt_context_free_list_min", "1"),
		mpi.WithParam("coll_adapt_context_free_list_max", "2"), mpi.WithParam("coll_adapt_context_free_list_inc", "1"))
}

func TestMoreBlockingChildrenThanSharedMemoryHasParts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("sm needs Linux")
	}
	m := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Allreduce: {Blocking: func(a *coll.Args) (err error) {
			for i := 0; i < a.Recv.Count() && err == nil; i++ {
				err = a.RunChild(coll.Child{On: below, Operation: coll.Allreduce, InPlace: true, Recv: a.Recv.Sub(i, 1), Kernel: a.Kernel})
			}
			return err
		}}}, nil
	})
	run(t, 2, m, func(c *mpi.Comm) error {
		for _, n := range []int{effort(14_000, 100), 3} {
			data := slices.Repeat([]int{c.Rank() + 1}, n)
			if err := c.Allreduce(mpi.InPlace, mpi.Slice(data), mpi.Sum); err != nil || slices.Min(data) != 3 || slices.Max(data) != 3 {
				return fmt.Errorf("%d sums lie in [%d, %d], want 3: %w", n, slices.Min(data), slices.Max(data), err)
			}
		}
		return nil
	}, overShm)
}

func TestAChildThatOnlyMovesBytesKeepsItsParentsCheck(t *testing.T) {
	m := iallreduce(func(c *coll.Comm, below coll.Table, a *coll.Args) {
		a.StartChild(coll.Child{On: below, Operation: coll.Allgather, InPlace: true, Recv: datatype.Bytes(make([]byte, c.Size()*a.Bytes))}, nil)
	})
	run(t, 3, m, func(c *mpi.Comm) error {
		_, err := c.Iallreduce(mpi.InPlace, mpi.Ptr(new(int)), []*mpi.Op{mpi.Sum, mpi.Sum, mpi.Max}[c.Rank()]).Wait()
		return failsSaying(err, "Max of int64", mpi.ErrMismatch)
	})
}

func TestBadChildrenFailTheCall(t *testing.T) {
	for phrase, spoil := range map[string]func(*coll.Child){
		"root 7 is outside [0, 3)": func(k *coll.Child) { k.Operation, k.Root = coll.Reduce, 7 },
		"no Kernel":                func(k *coll.Child) { *k = coll.Child{On: k.On, Operation: coll.Allreduce} },
		"but Recv has 16":          func(k *coll.Child) { k.InPlace, k.Send = false, mpi.Ptr(new(int)) },
		"do not divide among 3":    func(k *coll.Child) { k.Operation = coll.Alltoall },
		"0 blocks for 3 peers":     func(k *coll.Child) { k.Operation = coll.Allgatherv },
		"a buffer is InPlace":      func(k *coll.Child) { k.InPlace, k.Send = false, mpi.InPlace },
		"buffers overlap":          func(k *coll.Child) { k.InPlace, k.Send = false, k.Recv },
		"operation 99":             func(k *coll.Child) { k.Operation = 99 },
		"no component fills":       func(k *coll.Child) { k.On = nil },
	} {
		// Only rank 1 errs, and only in calls of two elements.
		m := iallreduce(func(c *coll.Comm, below coll.Table, a *coll.Args) {
			child := childOf(a, below)
			if c.Rank() == 1 && a.Bytes == 16 {
				spoil(&child)
			}
			a.StartChild(child, nil)
		})
		t.Run(phrase, func(t *testing.T) {
			run(t, 3, m, func(c *mpi.Comm) error {
				return errors.Join(failsSaying(sum(c, 2), phrase, mpi.ErrArg, mpi.ErrComm, mpi.ErrMismatch), sum(c, 1))
			})
		})
	}
}

func TestMisuseIsAnErrorAndNeverAWrongSum(t *testing.T) {
	for phrase, start := range map[string]func(below coll.Table, a *coll.Args){
		"finished a call twice": func(below coll.Table, a *coll.Args) {
			a.StartChild(childOf(a, below), func(err error) {
				a.Finish(err)
				a.Finish(err)
			})
		},
		"while its transfers or children were in progress": func(below coll.Table, a *coll.Args) {
			a.Go(func() {
				a.StartChild(childOf(a, below), func(error) {})
				a.Finish(nil)
			})
		},
		"two children of one operation and tag at once": func(below coll.Table, a *coll.Args) {
			left, outcome := 2, error(nil)
			a.Go(func() {
				for range 2 {
					a.StartChild(childOf(a, below), func(err error) {
						if left, outcome = left-1, cmp.Or(outcome, err); left == 0 {
							a.Finish(outcome)
						}
					})
				}
			})
		},
		"waited for a child within a nonblocking call": func(below coll.Table, a *coll.Args) {
			a.Finish(a.RunChild(childOf(a, below)))
		},
	} {
		m := iallreduce(func(_ *coll.Comm, below coll.Table, a *coll.Args) {
			if a.Bytes == 16 {
				start(below, a)
			} else {
				a.StartChild(childOf(a, below), nil)
			}
		})
		t.Run(phrase, func(t *testing.T) {
			run(t, 3, m, func(c *mpi.Comm) error {
				return errors.Join(failsSaying(sum(c, 2), phrase, mpi.ErrArg, mpi.ErrMismatch), sum(c, 1))
			})
		})
	}
}

func TestALateFinishFailsTheNextCallInsteadOfEndingIt(t *testing.T) {
	m := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		var first *coll.Call
		return coll.Slots{coll.Allreduce: {Nonblocking: func(a *coll.Args) error {
			if first == nil {
				first = a.Call
			} else if a.Sequence() == 2 {
				first.Finish(nil)
			}
			a.StartChild(childOf(a, below), nil)
			return nil
		}}}, nil
	})
	run(t, 3, m, func(c *mpi.Comm) error {
		return errors.Join(sum(c, 1), sum(c, 1), failsSaying(sum(c, 1), "finished a call twice", mpi.ErrArg, mpi.ErrMismatch), sum(c, 1))
	})
}

func TestFinishInABlockingCallIsAnError(t *testing.T) {
	m := module(func(*coll.Comm, coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Barrier: {Blocking: func(a *coll.Args) error {
			a.Finish(nil)
			return nil
		}}}, nil
	})
	run(t, 2, m, func(c *mpi.Comm) error {
		return errors.Join(failsSaying(c.Barrier(), "Finish in a blocking call", mpi.ErrArg), sum(c, 1))
	})
}

func TestChildrenFailBesideADeadPeer(t *testing.T) {
	for _, transport := range []string{"shm", "tcp"} {
		t.Run(transport, func(t *testing.T) {
			if transport == "shm" && runtime.GOOS != "linux" {
				t.Skip("shm needs Linux")
			}
			// The sub-communicator is first used after the death.
			m := iallreduce(func(c *coll.Comm, below coll.Table, a *coll.Args) {
				if sub, _ := everyone(c); a.Sequence() > 2 {
					inPieces(c, sub, a)
				} else {
					inPieces(c, below, a)
				}
			})
			result := testjob.Job{Ranks: 2, Params: []string{"btl=" + transport}}.Launch(t, func() {
				mpi.Main(func(c *mpi.Comm) error {
					if err := sum(c, 10); err != nil {
						return err
					}
					if c.Rank() == 1 {
						os.Exit(3)
					}
					fmt.Println("faults:", errors.Join(failsSaying(sum(c, 10), "", mpi.ErrProcFailed), failsSaying(sum(c, 10), "", mpi.ErrProcFailed)))
					return nil
				}, m.option())
			})
			if !strings.Contains(result.Stdout, "faults: <nil>") {
				t.Errorf("got %+v", result)
			}
		})
	}
}
