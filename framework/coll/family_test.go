package coll_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// These tests are of what goes on beside a call's children: other children, other
// calls, and the module's own messages.

func TestARankMayRunAheadIntoAChildOfAnotherOperator(t *testing.T) {
	m := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Reduce: {Blocking: func(a *coll.Args) error {
			largest := childOf(a, below)
			largest.Kernel, _ = mpi.Max.Bind(a.Send.Type())
			largest.Recv = mpi.Ptr(new(int))
			return cmp.Or(a.RunChild(childOf(a, below)), a.RunChild(largest))
		}}}, nil
	})
	run(t, 3, m, func(c *mpi.Comm) error {
		if c.Rank() == 2 {
			time.Sleep(600 * time.Millisecond) // so long that the root looks for conflicts
		}
		one, total := 1, 0
		if err := c.Reduce(mpi.Ptr(&one), mpi.Ptr(&total), mpi.Sum, 0); err != nil || c.Rank() == 0 && total != 3 {
			return fmt.Errorf("the sum is %d, want 3: %w", total, err)
		}
		return nil
	})
}

func TestChildrenThatAgreeFailIfTheirParentsDoNot(t *testing.T) {
	m := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Reduce: {Nonblocking: func(a *coll.Args) error {
			a.StartChild(coll.Child{On: below, Operation: coll.Allreduce, Send: a.Send, Recv: mpi.Ptr(new(int)), Kernel: a.Kernel}, nil)
			return nil
		}}}, nil
	})
	run(t, 2, m, func(c *mpi.Comm) error {
		_, err := c.Ireduce(mpi.Ptr(new(int)), mpi.Ptr(new(int)), mpi.Sum, c.Rank()).Wait()
		return failsSaying(err, "another operation, root or size", mpi.ErrMismatch)
	})
}

func TestAChildAfterFinishIsRefused(t *testing.T) {
	refusal := make(chan error, 1)
	var late func()
	m := iallreduce(func(_ *coll.Comm, below coll.Table, a *coll.Args) {
		child := childOf(a, below)
		late = func() { a.StartChild(child, func(err error) { refusal <- err }) }
		a.Finish(nil)
	})
	run(t, 1, m, func(c *mpi.Comm) error {
		err := sum(c, 1)
		late()
		return errors.Join(err, failsSaying(<-refusal, "after its call had finished", mpi.ErrArg))
	})
}

func TestAPersistentChildDoesNotOutliveItsCall(t *testing.T) {
	m := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		var plan coll.Plan
		return coll.Slots{coll.Barrier: {Blocking: func(a *coll.Args) (err error) {
			if plan.Start == nil {
				if plan, err = a.PrepareChild(childOf(a, below), nil); err != nil {
					return err
				}
			}
			return coll.Block(func(*coll.Args) error { return plan.Start() })(a)
		}}}, nil
	})
	run(t, 1, m, func(c *mpi.Comm) error {
		return errors.Join(c.Barrier(), failsSaying(c.Barrier(), "after its call had finished", mpi.ErrArg), sum(c, 1))
	})
}

func TestAWrapperMayHaveATransferInFlightAsItHandsACallDown(t *testing.T) {
	const tag = 1 << 30
	m := module(func(c *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Allreduce: {Blocking: func(a *coll.Args) error {
			done := make(chan error, 1)
			receive := &coll.Transfer{Peer: 1 - c.Rank(), Tag: tag, Done: func(err error) { done <- err }}
			a.Go(func() { a.PostRecv(receive) })
			return cmp.Or(below.Blocking(coll.Allreduce)(a), a.SendTo(1-c.Rank(), tag, datatype.Span{}), <-done)
		}}}, nil
	})
	body := func(c *mpi.Comm) error {
		for range 20 {
			if n, err := mpi.AllreduceValue(c, 1, mpi.Sum); n != 2 || err != nil {
				return fmt.Errorf("the sum is %d, want 2: %w", n, err)
			}
		}
		return nil
	}
	run(t, 2, m, body)

	// This one, unlike the built-in ones, ends its calls by Finish.
	beneath := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Allreduce: {Blocking: coll.Block(forward(below).Nonblocking)}}, nil
	})
	run(t, 2, m, body, mpi.WithComponents(coll.New("beneath", func() coll.Component { return beneath })))
}

func TestABlockingCallThatLeavesATransferInFlightFails(t *testing.T) {
	m := module(func(*coll.Comm, coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Barrier: {Blocking: coll.Block(func(a *coll.Args) error {
			a.Go(func() {
				a.PostRecv(&coll.Transfer{Done: func(error) {}})
				a.Finish(nil)
			})
			return nil
		})}}, nil
	})
	run(t, 1, m, func(c *mpi.Comm) error {
		return errors.Join(failsSaying(c.Barrier(), "were in progress", mpi.ErrArg), sum(c, 1))
	})
}

func TestAPrivateReceiveMayOutliveTheChildInWhichItBegan(t *testing.T) {
	var heard [2]chan error
	listener := module(func(c *coll.Comm, below coll.Table) (coll.Slots, error) {
		private := c.NewCall()
		return coll.Slots{
			coll.Barrier: {Blocking: func(a *coll.Args) error {
				heard[c.Rank()] = make(chan error, 1)
				go func() { heard[c.Rank()] <- private.RecvFrom(1-c.Rank(), 0, datatype.Span{}) }()
				time.Sleep(20 * time.Millisecond) // for it to begin
				return below.Blocking(coll.Barrier)(a)
			}},
			coll.Scan: {Blocking: func(*coll.Args) error { return private.SendTo(1-c.Rank(), 0, datatype.Span{}) }},
		}, nil
	})
	m := module(func(c *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Barrier: {Blocking: func(a *coll.Args) error {
			// The call fails once both ranks have left the child.
			peer, nothing := 1-c.Rank(), datatype.Span{}
			return cmp.Or(a.RunChild(childOf(a, below)), a.Exchange(peer, nothing, peer, nothing, 0), errs.New(errs.ErrOp, "not today"))
		}}}, nil
	})
	run(t, 2, m, func(c *mpi.Comm) error {
		failure := failsSaying(c.Barrier(), "not today", mpi.ErrOp)
		return errors.Join(failure, c.Scan(mpi.InPlace, mpi.Ptr(new(int)), mpi.Sum), <-heard[c.Rank()])
	}, mpi.WithComponents(coll.New("listener", func() coll.Component { return listener })))
}

func TestAChildThatWaitsForALateRankHoldsUpNoOtherCall(t *testing.T) {
	m := module(func(_ *coll.Comm, below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Bcast: {Persistent: func(a *coll.Args) (coll.Plan, error) {
			return coll.Plan{Start: func() error { return forward(below).Nonblocking(a) }}, nil
		}}}, nil
	})
	run(t, 2, m, func(c *mpi.Comm) error {
		first, second := slices.Repeat([]int{c.Rank() + 1}, 100), slices.Repeat([]int{c.Rank() + 3}, 100)
		r, err := c.BcastInit(mpi.Slice(first), 0)
		if err != nil {
			return err
		}
		bcast := func() error { return c.Bcast(mpi.Slice(second), 1) }
		if c.Rank() == 0 {
			err = errors.Join(bcast(), r.Start())
		} else {
			err = errors.Join(r.Start(), bcast())
		}
		if _, waitErr := r.Wait(); first[99] != 1 || second[99] != 4 || waitErr != nil {
			return fmt.Errorf("got %d and %d, want 1 and 4: %w", first[99], second[99], waitErr)
		}
		return errors.Join(err, r.Free())
	}, mpi.WithParam("coll_adapt_priority", "80"), mpi.WithParam("coll_adapt_context_free_list_min", "1"),
		mpi.WithParam("coll_adapt_context_free_list_max", "1"), mpi.WithParam("coll_adapt_context_free_list_inc", "1"))
}

// failsOnRank1 runs Ibcast and Iallreduce on a sub-communicator, which rank 1 never
// reaches in the second. Ibarrier fails everywhere.
var failsOnRank1 module = func(c *coll.Comm, _ coll.Table) (coll.Slots, error) {
	sub, err := everyone(c)
	refuse := coll.Slot{Nonblocking: func(*coll.Args) error { return errs.New(errs.ErrOp, "not today") }}
	slots := coll.Slots{coll.Bcast: forward(sub), coll.Allreduce: forward(sub), coll.Barrier: refuse}
	if c.Rank() == 1 {
		slots[coll.Allreduce] = refuse
	}
	return slots, err
}

func TestFreeEndsAnAssemblyThatARankNeverJoined(t *testing.T) {
	var log strings.Builder // the handler has a lock
	run(t, 3, failsOnRank1, func(world *mpi.Comm) error {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		err = failsSaying(sum(c, 1), "not today", mpi.ErrOp)
		for turn := range 3 {
			if turn == []int{0, 2, 1}[world.Rank()] {
				err = errors.Join(err, c.Free())
			}
			err = errors.Join(err, world.Barrier())
		}
		return err
	}, mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	if strings.Contains(log.String(), "active requests") {
		t.Errorf("an assembly still waited at Finalize:\n%s", log.String())
	}
}

func TestARankThatIsDoneMayFreeWhileAnotherAssembles(t *testing.T) {
	run(t, 4, failsOnRank1, func(world *mpi.Comm) error {
		var faults error
		for range effort(100, 20) {
			c, err := world.Dup()
			if err != nil {
				return err
			}
			// After a failure, Free tells the other ranks.
			_, refused := c.Ibarrier().Wait()
			_, err = c.Ibcast(mpi.Ptr(new(int)), 0).Wait()
			faults = cmp.Or(faults, failsSaying(refused, "not today", mpi.ErrOp), err, c.Free())
		}
		return faults
	})
}
