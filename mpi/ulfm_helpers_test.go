package mpi_test

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// callsThatNeed returns calls that cannot complete without peer, each on a communicator of its own.
func callsThatNeed(peer int) []func(c *mpi.Comm) error {
	large := func() mpi.Buffer { return mpi.Slice(make([]byte, 1<<20)) }
	run := func(r *mpi.Request, err error) error {
		if err != nil {
			return err
		}
		return errorOf(started(r, nil).Wait())
	}
	return []func(c *mpi.Comm) error{
		func(c *mpi.Comm) error { return hasExactSum(c, new(mpi.ExactSum), 0) },
		func(c *mpi.Comm) error { return exchangeError[int](c, nil) },
		func(c *mpi.Comm) error { return exchangeError(c, map[int][]int{peer: {1}}) },
		func(c *mpi.Comm) error {
			return exchangeError(c, map[int][]int{(c.Rank() + 1) % c.Size(): make([]int, 1<<16)})
		},
		func(c *mpi.Comm) error {
			_, _, err := mpi.AlltoallPacked[int](c, nil, make([]int, c.Size()))
			return err
		},
		func(c *mpi.Comm) error { return errorOf(mpi.IsendObject(c, make([]byte, 1<<20), peer, 0).Wait()) },
		func(c *mpi.Comm) error { return errorOf(mpi.IrecvObject(c, new(string), peer, 0).Wait()) },
		func(c *mpi.Comm) error { return errorOf(c.Isendrecv(large(), peer, 0, large(), c.Rank(), 0).Wait()) },
		func(c *mpi.Comm) error { return errorOf(c.IsendrecvReplace(large(), c.Rank(), 0, peer, 0).Wait()) },
		func(c *mpi.Comm) error { return run(c.PsendInit(large(), 4, peer, 0)) },
		func(c *mpi.Comm) error { return run(c.PrecvInit(large(), 4, peer, 0)) },
		func(c *mpi.Comm) error {
			_, r := c.Idup()
			return errorOf(r.Wait())
		},
		func(c *mpi.Comm) error { return commError(c.CreateGroup(c.Group(), 0)) },
	}
}

// failsEveryCall has all ranks but the last make the calls at once, and then again. The last runs fault.
func failsEveryCall(world *mpi.Comm, class error, fault func(comms []*mpi.Comm) error) (err error) {
	last := world.Size() - 1
	calls := callsThatNeed(last)
	comms := make([]*mpi.Comm, len(calls))
	for i := range comms {
		if comms[i], err = world.Dup(); err != nil {
			return err
		}
	}
	if _, _ = world.Agree(0); world.Rank() == last {
		for range last {
			err = cmp.Or(err, errorOf(world.Recv(mpi.Buffer{}, mpi.AnySource, 0)))
		}
		return cmp.Or(err, fault(comms))
	}
	outcomes := make(chan error)
	for i, call := range calls {
		go func() {
			err := cmp.Or(hasClass(call(comms[i]), class), hasClass(call(comms[i]), class))
			if err != nil {
				err = fmt.Errorf("call %d: %w", i, err)
			}
			outcomes <- err
		}()
	}
	_ = world.Send(mpi.Buffer{}, last, 0) // which may die as soon as it has this
	for range calls {
		err = errors.Join(err, <-outcomes)
	}
	return err
}

func TestHelpersFailBesideADeadPeer(t *testing.T) {
	surviving(t, 4, func(c *mpi.Comm) error {
		err := failsEveryCall(c, mpi.ErrProcFailed, func([]*mpi.Comm) error {
			c.Crash()
			return nil
		})
		object := mpi.IrecvObject(c, new(int), mpi.AnySource, 0)
		both := c.IsendrecvReplace(mpi.Buffer{}, mpi.ProcNull, 0, mpi.AnySource, 0)
		// Calls between the living go on, even where collectives have failed.
		return cmp.Or(err, hasClass(c.Barrier(), mpi.ErrProcFailed), hasClass(errorOf(object.Wait()), mpi.ErrProcFailedPending), isCancelled(object),
			hasClass(errorOf(both.Wait()), mpi.ErrProcFailedPending), isCancelled(both), createsGroup(c, 0, 2, 1, 0))
	})
}

func TestHelpersFailOnARevokedCommunicator(t *testing.T) {
	surviving(t, 3, func(c *mpi.Comm) error {
		return failsEveryCall(c, mpi.ErrRevoked, func(comms []*mpi.Comm) (err error) {
			for _, c := range comms {
				err = cmp.Or(err, c.Revoke())
			}
			return err
		})
	})
}

func TestHelpersOutliveADeathAtAnyMoment(t *testing.T) {
	for seed := range effort(24, 6) {
		runGoroutines(t, 5, func(world *mpi.Comm) error {
			if world.Rank() == seed%5 {
				defer time.AfterFunc(time.Duration(seed*seed)*10*time.Microsecond, world.Crash).Stop()
			}
			_, err := mpi.Survive(world, func(c *mpi.Comm) error {
				dup, r := c.Idup()
				_, exchangeErr := mpi.Exchange(c, map[int][]int32{0: partBetween(3, c.Rank(), 0), (c.Rank() + 1) % c.Size(): make([]int32, 50_000)})
				if err := cmp.Or(exchangeErr, errorOf(r.Wait())); err != nil {
					return err
				}
				group, err := c.CreateGroup(c.Group(), 0)
				return cmp.Or(err, dup.Free(), group.Free())
			})
			return err
		}, ftEnabled)
	}
}
