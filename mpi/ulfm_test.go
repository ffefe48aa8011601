package mpi_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

var ftEnabled = mpi.WithParam("mpi_ft_enable", "true")

// surviving runs body under mpi_ft_enable over every transport, and across nodes.
func surviving(t *testing.T, ranks int, steps func(c *mpi.Comm) error) {
	t.Helper()
	body := func(c *mpi.Comm) error {
		err := steps(c)
		if err == nil {
			_, _ = c.Agree(0) // a rank in Finalize would end the waits of those that hang
		}
		return err
	}
	nodes := make([]int, ranks)
	for rank := range nodes {
		nodes[rank] = rank % 2
	}
	t.Run("inproc", func(t *testing.T) { runGoroutines(t, ranks, body, ftEnabled) })
	t.Run("checked", func(t *testing.T) {
		runGoroutines(t, ranks, body, ftEnabled, mpi.WithParam("mpi_check_buffers", "true"), mpi.WithParam("mpi_check_collectives", "true"))
	})
	t.Run("nodes", func(t *testing.T) { runGoroutines(t, ranks, body, ftEnabled, mpi.WithNodes(nodes...)) })
	t.Run("tcp", func(t *testing.T) { testjob.Run(t, ranks, body, "mpi_ft_enable=true", "btl=tcp") })
	if runtime.GOOS == "linux" {
		t.Run("shm", func(t *testing.T) { testjob.Run(t, ranks, body, "mpi_ft_enable=true", "btl=shm") })
	}
}

// crashIf ends the named ranks.
func crashIf(c *mpi.Comm, ranks ...int) {
	if slices.Contains(ranks, c.Rank()) {
		c.Crash()
	}
}

// awaitDeaths also returns if the job ends.
func awaitDeaths(c *mpi.Comm, count int) {
	for len(c.Failed()) < count && errorOf(c.Session().Self().SendrecvReplace(mpi.Buffer{}, 0, 0, 0, 0)) == nil {
		time.Sleep(100 * time.Microsecond)
	}
}

func gathersRanks(c *mpi.Comm, worldRanks ...int) error {
	got, err := mpi.AllgatherSlices(c, []int{c.Session().World().Rank()})
	return cmp.Or(err, firstDifference(slices.Concat(got...), worldRanks))
}

func TestRevokeFreesThoseWhoWaitOnTheLiving(t *testing.T) {
	surviving(t, 4, func(c *mpi.Comm) error {
		crashIf(c, 1)
		var err error
		if c.Rank() == 0 {
			err = cmp.Or(hasClass(errorOf(c.Recv(mpi.Ptr(new(int)), 1, 0)), mpi.ErrProcFailed), c.Revoke())
		} else {
			err = hasClass(errorOf(c.Recv(mpi.Ptr(new(int)), 0, 0)), mpi.ErrRevoked)
		}
		if err = cmp.Or(err, equal("Revoked", c.Revoked(), true)); err != nil {
			return err
		}
		rest, err := c.Shrink()
		if err != nil {
			return err
		}
		sum, err := mpi.AllreduceValue(rest, c.Rank(), mpi.Sum)
		return cmp.Or(err, equal("the sum", sum, 5), gathersRanks(rest, 0, 2, 3))
	})
}

func TestReceiverDiesDuringALargeSend(t *testing.T) {
	surviving(t, 3, func(c *mpi.Comm) error {
		flags := 11
		switch c.Rank() {
		case 0:
			flags = 14
			if err := hasClass(c.Send(mpi.Slice(make([]byte, 4<<20)), 1, 0), mpi.ErrProcFailed); err != nil {
				return err
			}
		case 1:
			_, _ = c.Probe(0, 0)
			c.Crash()
		}
		agreed, err := c.Agree(flags)
		if err := cmp.Or(hasClass(err, mpi.ErrProcFailed), equal("the value", agreed, 10),
			firstDifference(c.Failed(), []int{1}), equal("AckFailed(3)", c.AckFailed(3), 1)); err != nil {
			return err
		}
		agreed, err = c.Agree(flags)
		return cmp.Or(err, equal("the second value", agreed, 10))
	})
}

func TestEveryRankLearnsOfEveryDeath(t *testing.T) {
	surviving(t, 7, func(c *mpi.Comm) error {
		crashIf(c, 0, 1, 4)
		awaitDeaths(c, 3)
		return cmp.Or(firstDifference(slices.Sorted(slices.Values(c.Failed())), []int{0, 1, 4}),
			equal("AckFailed(0)", c.AckFailed(0), 0), equal("AckFailed(2)", c.AckFailed(2), 2), equal("AckFailed(-1)", c.AckFailed(-1), 2))
	})
}

func TestAgreeFailsUntilAllHaveAcknowledged(t *testing.T) {
	surviving(t, 4, func(c *mpi.Comm) error {
		crashIf(c, 0)
		awaitDeaths(c, 1)
		for last := 1; last <= 3; last++ {
			if c.Rank() == last {
				c.AckFailed(1)
			}
			flags := ^(1 << c.Rank())
			_, err := c.Iagree(&flags).Wait()
			if last < 3 {
				err = hasClass(err, mpi.ErrProcFailed)
			}
			if err = cmp.Or(err, equal("the value", flags, ^0b1110)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestReceiveFromAnySourceAfterADeath(t *testing.T) {
	surviving(t, 3, func(c *mpi.Comm) error {
		if c.Rank() > 0 {
			_, err := c.Recv(mpi.Buffer{}, 0, 0)
			crashIf(c, 1)
			return cmp.Or(err, c.Send(mpi.Ptr(new(7)), 0, 1), c.Send(mpi.Ptr(new(8)), 0, 1))
		}
		var first, second int
		r := c.Irecv(mpi.Ptr(&first), mpi.AnySource, 1)
		persistent, err := c.RecvInit(mpi.Ptr(&second), mpi.AnySource, 1)
		if err = cmp.Or(err, persistent.Start()); err != nil {
			return err
		}
		var blocked error
		var waiter sync.WaitGroup
		waiter.Go(func() { blocked = errorOf(c.Recv(mpi.Ptr(new(int)), mpi.AnySource, 2)) })
		time.AfterFunc(10*time.Millisecond, func() { _ = c.Send(mpi.Buffer{}, 1, 0) })

		waitErr := errorOf(r.Wait())
		waiter.Wait()
		_, done, testErr := r.Test()
		index, _, anyErr := mpi.WaitAny(nil, r)
		_, someErr := mpi.WaitSome(r)
		_, testAllErr := mpi.TestAll(r)
		_, _, _, testAnyErr := mpi.TestAny(r)
		_, testSomeErr := mpi.TestSome(r)
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		for i, err := range []error{
			waitErr, testErr, anyErr, someErr, testAllErr, testAnyErr, testSomeErr, mpi.WaitAll(r), errorOf(r.WaitContext(ctx)), errorOf(persistent.Wait()),
		} {
			if !errors.Is(err, mpi.ErrProcFailedPending) || errors.Is(err, mpi.ErrProcFailed) {
				return fmt.Errorf("wait %d gave %q, want ErrProcFailedPending alone", i, fmt.Sprint(err))
			}
		}
		if err := cmp.Or(hasClass(blocked, mpi.ErrProcFailed), hasClass(errorOf(c.Probe(mpi.AnySource, 1)), mpi.ErrProcFailed),
			equal("Test's done", done, false), equal("WaitAny's index", index, 1), r.Err()); err != nil {
			return err
		}
		c.AckFailed(1)
		return cmp.Or(c.Send(mpi.Buffer{}, 2, 0), mpi.WaitAll(r, persistent), equal("the messages", [2]int{first, second}, [2]int{7, 8}))
	})
}

func TestADeadSendersOfferMatchesNothing(t *testing.T) {
	surviving(t, 3, func(c *mpi.Comm) error {
		const dataTag, cueTag = 1, 2
		switch c.Rank() {
		case 1:
			c.Isend(mpi.Slice(make([]int, 1<<16)), 0, dataTag)
			c.Isend(mpi.Ptr(new(1)), 0, dataTag) // which must not overtake it
			_, _ = c.SendrecvReplace(mpi.Buffer{}, 0, cueTag, 0, cueTag+1)
			c.Crash()
		case 2:
			return cmp.Or(errorOf(c.Recv(mpi.Buffer{}, 0, cueTag)), c.Send(mpi.Ptr(new(2)), 0, dataTag))
		}
		if err := cmp.Or(errorOf(c.Recv(mpi.Buffer{}, 1, cueTag)), c.Send(mpi.Buffer{}, 1, cueTag+1)); err != nil {
			return err
		}
		awaitDeaths(c, 1)
		c.AckFailed(1)
		got := make([]int, 1<<16)
		return cmp.Or(c.Send(mpi.Buffer{}, 2, cueTag), errorOf(c.Recv(mpi.Slice(got), mpi.AnySource, dataTag)), equal("the sender", got[0], 2))
	})
}

func TestRevokeEndsEveryKindOfCall(t *testing.T) {
	surviving(t, 4, func(world *mpi.Comm) error {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		child, err := c.Dup()
		if err != nil {
			return err
		}
		large := func() mpi.Buffer { return mpi.Slice(make([]float64, 1<<16)) }
		send, err1 := c.SendInit(mpi.Ptr(new(1)), 0, 9)
		reduction, err2 := c.AllreduceInit(mpi.InPlace, large(), mpi.Sum)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		pending := []*mpi.Request{
			c.Irecv(mpi.Ptr(new(int)), 0, 1), c.Irecv(large(), mpi.AnySource, 2), c.Isend(large(), 0, 3), c.Issend(mpi.Buffer{}, 0, 4),
		}
		if c.Rank() > 0 {
			pending = append(pending, c.Ibarrier(), c.Iallreduce(mpi.InPlace, large(), mpi.Sum), reduction)
			err = reduction.Start()
		}
		if err = cmp.Or(err, world.Barrier()); err == nil && c.Rank() == 0 {
			err = c.Revoke()
		}
		if err != nil {
			return err
		}
		outcomes := []error{c.Barrier()}
		for _, r := range pending {
			outcomes = append(outcomes, errorOf(r.Wait()))
		}
		_, dupErr := c.Dup()
		_, _, probeErr := c.Iprobe(mpi.AnySource, mpi.AnyTag)
		outcomes = append(outcomes, dupErr, probeErr, c.Send(mpi.Buffer{}, 0, 0), c.Bsend(mpi.Buffer{}, 0, 0), errorOf(c.Irecv(mpi.Ptr(new(int)), 0, 0).Wait()),
			send.Start(), errorOf(send.Wait()), reduction.Start(), c.Bcast(mpi.Ptr(new(int)), c.Rank()))
		for i, err := range outcomes {
			if err = hasClass(err, mpi.ErrRevoked); err != nil {
				return fmt.Errorf("call %d: %w", i, err)
			}
		}
		agreed, err := c.Agree(6)
		return cmp.Or(err, equal("the value", agreed, 6), reduction.Free(), c.Free(), child.Barrier(), world.Barrier())
	})
}

func TestRevokeSparesTheOtherHalfOfASplit(t *testing.T) {
	surviving(t, 6, func(world *mpi.Comm) error {
		half, err := world.Split(world.Rank()%2, 0)
		if err != nil {
			return err
		}
		// A freed communicator is revoked too, for the sake of its requests.
		r := half.Irecv(mpi.Ptr(new(int)), 0, 0)
		if err = world.Barrier(); err == nil && world.Rank() == 1 {
			err = cmp.Or(half.Revoke(), world.Session().Self().Revoke())
		}
		if world.Rank()%2 == 1 {
			err = cmp.Or(err, half.Free())
			runtime.GC()
			return cmp.Or(err, hasClass(errorOf(r.Wait()), mpi.ErrRevoked), world.Barrier())
		}
		return cmp.Or(err, world.Barrier(), half.Barrier(), world.Session().Self().Barrier(), r.Cancel(), errorOf(r.Wait()))
	})
}

func TestAnEarlyRevocationFailsNoConstructor(t *testing.T) {
	runGoroutines(t, 16, func(world *mpi.Comm) error {
		for range 100 {
			c, err := world.Dup()
			if err == nil && world.Rank() == 0 {
				err = c.Revoke()
			}
			if err != nil {
				return err
			}
			if err := cmp.Or(hasClass(c.Barrier(), mpi.ErrRevoked), c.Free()); err != nil {
				return err
			}
		}
		return nil
	}, ftEnabled)
}

func TestDifferentAgreementsAreAMismatch(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) (err error) {
		switch c.Rank() {
		case 0:
			_, err = c.Agree(1)
		case 1:
			_, err = c.Shrink()
		default:
			_, err = mpi.Survive(c, func(*mpi.Comm) error { return nil })
		}
		_, later := c.Agree(1)
		return cmp.Or(hasClass(err, mpi.ErrMismatch), later)
	}, ftEnabled)
}

func TestCollectivesFailWithoutARevocation(t *testing.T) {
	surviving(t, 6, func(c *mpi.Comm) error {
		if err := c.Barrier(); err != nil {
			return err
		}
		crashIf(c, 3)
		// This helper makes two calls, and some ranks get through the first.
		if _, err := mpi.BcastSlice(c, counting(0, 1<<16), 0); err != nil && !errors.Is(err, mpi.ErrProcFailed) {
			return err
		}
		_, err := mpi.AllreduceValue(c, 1, mpi.Sum)
		_, dupErr := c.Dup()
		if err := cmp.Or(hasClass(err, mpi.ErrProcFailed), hasClass(c.Bcast(mpi.Ptr(new(int)), 0), mpi.ErrProcFailed), hasClass(dupErr, mpi.ErrProcFailed)); err != nil {
			return err
		}
		partner := []int{1, 0, 2, 3, 5, 4}[c.Rank()]
		return errorOf(c.SendrecvReplace(mpi.Ptr(new(int)), partner, 0, partner, 0))
	})
}

func TestIntercommunicatorSurvives(t *testing.T) {
	surviving(t, 6, func(world *mpi.Comm) error {
		side := world.Rank() % 2
		group, err := world.Split(side, 0)
		if err != nil {
			return err
		}
		inter, err := group.IntercommCreate(0, world, 1-side, 0)
		if err != nil {
			return err
		}
		if _, err := world.Agree(0); err != nil {
			return err
		}
		crashIf(world, 0)
		agreed, err := inter.Agree(^(1 << world.Rank()))
		if err := cmp.Or(hasClass(err, mpi.ErrProcFailed), equal("the value", agreed, []int{^0b101010, ^0b010100}[side]),
			firstDifference(inter.Failed(), []int{3 * side}), inter.Revoke()); err != nil {
			return err
		}
		rest, request := inter.Ishrink()
		if _, err := request.Wait(); err != nil {
			return err
		}
		var sum int
		if err := cmp.Or(rest.Allreduce(mpi.Ptr(new(world.Rank())), mpi.Ptr(&sum), mpi.Sum), equal("the other group's sum", sum, []int{9, 6}[side])); err != nil {
			return err
		}
		_, _ = world.Agree(0)
		crashIf(world, 2, 4)
		_, err = rest.Shrink()
		return hasClass(err, mpi.ErrProcFailed)
	})
}

func TestManyAgreementsAndShrinksAtOnce(t *testing.T) {
	surviving(t, 5, func(c *mpi.Comm) error {
		flags, shrunk := make([]int, 200), make([]*mpi.Comm, 10)
		var requests []*mpi.Request
		for i := range flags {
			if i == 100 {
				crashIf(c, 0)
			}
			flags[i] = i | 1<<(10+c.Rank())
			requests = append(requests, c.Iagree(&flags[i]))
			if i >= 100 && i%10 == 0 {
				var r *mpi.Request
				shrunk[i/10-10], r = c.Ishrink()
				requests = append(requests, r)
			}
		}
		for _, r := range slices.Backward(requests) {
			if _, err := r.Wait(); err != nil && !errors.Is(err, mpi.ErrProcFailed) {
				return err
			}
		}
		for i, agreed := range flags {
			if agreed != i {
				return fmt.Errorf("agreement %d gave %d", i, agreed)
			}
		}
		for _, rest := range shrunk {
			if err := cmp.Or(gathersRanks(rest, 1, 2, 3, 4), rest.Free()); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestShrinkRefusesBadInfoEverywhere(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		_, bad := c.Shrink(mpi.Info{"coll_tuned_priority": []string{"1", "many", "1"}[c.Rank()]})
		_, unequal := c.Shrink(mpi.Info{"coll_tuned_priority": fmt.Sprint(c.Rank())})
		rest, err := c.Shrink(mpi.Info{"coll": "libnbc"})
		return cmp.Or(hasClass(bad, mpi.ErrArg), hasClass(unequal, mpi.ErrMismatch), err, equal("the provider", rest.Provider("bcast"), "libnbc"))
	}, ftEnabled)
}

func TestAgreeDoesNotWaitForARankInFinalize(t *testing.T) {
	runGoroutines(t, 4, func(c *mpi.Comm) error {
		if c.Rank() == 2 {
			return nil
		}
		_, err := c.Agree(1)
		return cmp.Or(hasClass(err, mpi.ErrProcFailed), equal("the number of deaths", len(c.Failed()), 0))
	}, ftEnabled)
}

func TestSurviveRepeatsTheStepAfterEachDeath(t *testing.T) {
	surviving(t, 6, func(world *mpi.Comm) error {
		var sum int
		var ranOn []*mpi.Comm
		c, err := mpi.Survive(world, func(c *mpi.Comm) (err error) {
			if ranOn = append(ranOn, c); c.Size() > 3 {
				crashIf(c, 0)
			}
			sum, err = mpi.AllreduceValue(c, world.Rank(), mpi.Sum)
			return err
		})
		if err != nil {
			return err
		}
		return cmp.Or(equal("the sum", sum, 12), equal("the number of runs", len(ranOn), 4), equal("the result", c, ranOn[3]),
			hasClass(world.Barrier(), mpi.ErrRevoked), hasClass(ranOn[1].Barrier(), mpi.ErrComm), gathersRanks(c, 3, 4, 5))
	})
}

func TestSurviveEnds(t *testing.T) {
	errOwn := errors.New("the input is bad")
	for name, tc := range map[string]struct {
		failure, others error
		runs            int
	}{
		"on an error of the application's": {errOwn, mpi.ErrMismatch, 1},
		"on a failure with no death":       {mpi.ErrProcFailed, mpi.ErrProcFailed, 1},
		"on a false revocation":            {mpi.ErrRevoked, mpi.ErrRevoked, 1},
		"only after a true one":            {nil, nil, 2},
	} {
		t.Run(name, func(t *testing.T) {
			runGoroutines(t, 4, func(world *mpi.Comm) error {
				runs := 0
				_, err := mpi.Survive(world, func(c *mpi.Comm) error {
					if runs++; c.Rank() == 2 && runs == 1 {
						if tc.failure != nil {
							return tc.failure
						}
						_ = c.Revoke()
					}
					return c.Barrier()
				})
				switch {
				case tc.failure == nil:
				case world.Rank() == 2:
					err = equal("the error", err, tc.failure)
				case !strings.Contains(fmt.Sprint(err), "world rank 2: "+tc.failure.Error()):
					return fmt.Errorf("the error %q does not quote rank 2's", fmt.Sprint(err))
				default:
					err = hasClass(err, tc.others)
				}
				return cmp.Or(err, equal("the number of runs", runs, tc.runs))
			}, ftEnabled)
		})
	}
}

func TestRecoveryNeedsItsParameter(t *testing.T) {
	err := mpi.Run(2, func(c *mpi.Comm) error {
		_, agreeErr := c.Agree(1)
		_, shrinkErr := c.Shrink()
		_, request := c.Ishrink()
		_, surviveErr := mpi.Survive(c, func(*mpi.Comm) error { return nil })
		for _, err := range []error{c.Revoke(), agreeErr, shrinkErr, surviveErr, request.Err(), c.Iagree(new(int)).Err()} {
			if !errors.Is(err, mpi.ErrComm) || !strings.Contains(err.Error(), "mpi_ft_enable") {
				t.Errorf("got %v, want ErrComm naming mpi_ft_enable", err)
			}
		}
		if c.Revoked() || c.Failed() != nil || c.AckFailed(1) != 0 {
			t.Error("a failure is reported")
		}
		crashIf(c, 1)
		return c.Barrier()
	})
	if !errors.Is(err, mpi.ErrProcFailed) || !strings.Contains(err.Error(), "rank 1: it called Crash") {
		t.Errorf("a crash ended the job with %v", err)
	}
}

func TestRunFailsIfNobodySurvives(t *testing.T) {
	if err := hasClass(mpi.Run(3, func(c *mpi.Comm) error { c.Crash(); return nil }, ftEnabled), mpi.ErrProcFailed); err != nil {
		t.Fatal(err)
	}
}
