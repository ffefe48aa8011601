package mpi_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/mica-mpi/mica/mpi"
)

// exchangeWindow has rank 1 post the receives, and then rank 0 make the sends. It
// returns a check of rank 1's requests against the standard's matching rules.
func exchangeWindow(c *mpi.Comm, receives, sends []action) (check func() error, err error) {
	requests, buffers := make([]*mpi.Request, len(receives)), make([][]int32, len(receives))
	for i, a := range receives {
		if c.Rank() == 1 {
			buffers[i] = unwritten(a.Count)
			requests[i] = c.Irecv(mpi.Slice(buffers[i]), a.Source, a.Tag)
		}
	}
	// Unlike a barrier's, these messages do not disturb what rank 1 expects.
	if c.Rank() == 0 {
		_, err = c.Recv(mpi.Buffer{}, 1, 0)
		for i, a := range sends {
			requests[i] = c.Isend(mpi.Slice(counting(100*i, a.Count)), 1, a.Tag)
		}
		return func() error { return nil }, errors.Join(err, mpi.WaitAll(requests...))
	}
	return func() error {
		taken := make([]bool, len(receives))
		for i, send := range sends {
			at := 0
			for taken[at] || !receives[at].accepts(send) {
				at++
			}
			taken[at] = true
			status, err := requests[at].Wait()
			count := min(send.Count, receives[at].Count)
			if count < send.Count {
				err = hasClass(err, mpi.ErrTruncate)
			}
			if err = errors.Join(err, equal("the status", status, mpi.Status{Tag: send.Tag, Count: count, Bytes: 4 * count}),
				firstDifference(buffers[at], slices.Concat(counting(100*i, count), unwritten(receives[at].Count-count)))); err != nil {
				return fmt.Errorf("receive %d of %d: %w", at, len(receives), err)
			}
		}
		return nil
	}, c.Send(mpi.Buffer{}, 0, 0)
}

// Windows repeat, as a program's do, with one departure in most of them.
func TestRepeatedReceivesKeepTheirOwnOutcomes(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		random := rand.New(rand.NewPCG(1, 2))
		var checks []func() error
		for round := range effort(120, 30) {
			sends := make([]action, []int{1, 6, 6, 40, 40, 1100}[round%6])
			for i := range sends {
				sends[i] = action{Tag: i % 3, Count: 1 + i%4}
			}
			receives, i, j := slices.Clone(sends), random.IntN(len(sends)), random.IntN(len(sends))
			switch random.IntN(7) {
			case 0:
				sends[i].Count++
			case 1:
				sends[i].Count--
			case 2:
				sends[i], sends[j] = sends[j], sends[i]
			case 3:
				receives[i].Source = mpi.AnySource
			case 4:
				receives[i].Tag = mpi.AnyTag
			case 5:
				receives[i].Count = longestMessage
			}
			check, err := exchangeWindow(c, receives, sends)
			if err == nil {
				checks, err = append(checks, check), check()
			}
			if err != nil {
				return fmt.Errorf("round %d: %w", round, err)
			}
		}
		for round, check := range checks {
			if err := check(); err != nil {
				return fmt.Errorf("round %d, asked again: %w", round, err)
			}
		}
		return nil
	})
}

func TestStreamsOfModestMessagesArriveWhole(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		var window []action
		for i := range 24 {
			window = append(window, action{Count: 2500 + 1001*i})
		}
		check, err := exchangeWindow(c, window, window)
		return errors.Join(err, check())
	})
}

func TestAFinishedRequestLetsGoOfItsBuffer(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		var kept []*mpi.Request
		var buffers []weak.Pointer[[64]int32]
		for range 8 {
			send, recv := new([64]int32), new([64]int32)
			buffers = append(buffers, weak.Make(send), weak.Make(recv))
			kept = append(kept, c.Irecv(mpi.Ptr(recv), 0, 0), c.Isend(mpi.Ptr(send), 0, 0))
		}
		if err := mpi.WaitAll(kept...); err != nil {
			return err
		}
		return errors.Join(collected(buffers), mpi.WaitAll(kept...))
	})
}

func TestARequestKeepsNoOtherCommunicator(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		exchange := func(c *mpi.Comm) (*mpi.Request, error) {
			r := c.Irecv(mpi.Slice(unwritten(1)), 0, 0)
			return r, mpi.WaitAll(r, c.Isend(mpi.Slice(counting(0, 1)), 0, 0))
		}
		kept, err := exchange(c)
		var freed []weak.Pointer[mpi.Comm]
		for range 3 {
			dup, dupErr := c.Dup()
			_, exchangeErr := exchange(dup)
			freed, err = append(freed, weak.Make(dup)), errors.Join(err, dupErr, exchangeErr, dup.Free())
		}
		return errors.Join(err, collected(freed), errorOf(kept.Wait()))
	})
}

func collected[T any](pointers []weak.Pointer[T]) error {
	held := func(p weak.Pointer[T]) bool { return p.Value() != nil }
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(pointers, held); runtime.GC() {
		if time.Now().After(deadline) {
			return fmt.Errorf("an idle rank still holds a %T", new(T))
		}
	}
	return nil
}

func TestASlidingWindowOfReceivesKeepsItsOrder(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		const window, messages = 5, 3000
		got, requests := unwritten(messages), make([]*mpi.Request, messages)
		for i := range messages + window {
			if i < messages {
				requests[i] = c.Irecv(mpi.Ptr(&got[i]), 0, i%2)
			}
			if sent := i - window; sent >= 0 {
				err := c.Send(mpi.Slice(counting(sent, 1)), 0, sent%2)
				status, waitErr := requests[sent].Wait()
				if err := errors.Join(err, waitErr, equal("the tag", status.Tag, sent%2)); err != nil {
					return err
				}
			}
		}
		return firstDifference(got, counting(0, messages))
	})
}

func TestPointToPointAllocations(t *testing.T) {
	if effort(0, 1) == 1 {
		t.Skip("the race detector makes sync.Pool drop what it is given")
	}
	runGoroutines(t, 1, func(c *mpi.Comm) (err error) {
		send, recv := mpi.Slice(counting(0, 2)), mpi.Slice(unwritten(2))
		persistent, err := c.RecvInit(recv, 0, 0)
		for name, call := range map[string]func() error{
			"blocking":   func() error { return errors.Join(c.Send(send, 0, 0), errorOf(c.Recv(recv, 0, 0))) },
			"persistent": func() error { return errors.Join(persistent.Start(), c.Send(send, 0, 0), errorOf(persistent.Wait())) },
			// Requests come from blocks, so they average less than one allocation.
			"nonblocking": func() error { return mpi.WaitAll(c.Irecv(recv, 0, 0), c.Isend(send, 0, 0)) },
		} {
			allocations := testing.AllocsPerRun(500, func() { err = errors.Join(err, call()) })
			err = errors.Join(err, equal("the allocations of a "+name+" pair", allocations, 0))
		}
		return err
	})
}
