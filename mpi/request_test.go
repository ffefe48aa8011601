package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestInactiveRequests(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		unstarted, err := c.RecvInit(mpi.Buffer{}, 0, 0)
		for _, r := range []*mpi.Request{nil, new(mpi.Request), unstarted} {
			status, waitErr := r.Wait()
			index, _, anyErr := mpi.WaitAny(r)
			some, someErr := mpi.WaitSome(r)
			all, allErr := mpi.TestAll(r)
			err = errors.Join(err, waitErr, anyErr, someErr, allErr, r.Err(), r.Cancel(), mpi.WaitAll(r), r.Free(),
				equal("the status", status, mpi.Status{Source: mpi.AnySource, Tag: mpi.AnyTag}),
				equal("the index", index, mpi.Undefined), equal("the indices", len(some), 0),
				equal("all done", all, true), equal("Done", isClosed(r.Done()), true), hasClass(r.Start(), mpi.ErrRequest))
		}
		return err
	})
}

func TestEachCompletionIsReportedOnce(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		var rs []*mpi.Request
		for tag := range 4 {
			rs = append(rs, c.Irecv(mpi.Buffer{}, 0, tag))
		}
		send := func(tag int) error {
			err := c.Send(mpi.Buffer{}, 0, tag)
			<-rs[tag].Done()
			return err
		}
		_, _, done, err := mpi.TestAny(rs...)
		err = errors.Join(err, equal("any done", done, false), send(2))
		done, allErr := mpi.TestAll(rs...)
		index, status, anyErr := mpi.WaitAny(rs...)
		none, noneErr := mpi.TestSome(rs...)
		err = errors.Join(err, allErr, anyErr, noneErr, equal("all done", done, false), equal("the index", index, 2),
			equal("the tag", status.Tag, 2), equal("the indices", len(none), 0), send(3), send(0))
		some, someErr := mpi.WaitSome(rs...)
		again, againErr := rs[2].Wait()
		err = errors.Join(err, someErr, againErr, firstDifference(some, []int{0, 3}), equal("a repeated Wait", again, status), send(1), mpi.WaitAll(rs...))
		index, _, done, anyErr = mpi.TestAny(rs...)
		return errors.Join(err, anyErr, equal("the index", index, mpi.Undefined), equal("done", done, true))
	})
}

func TestWaitAllReturnsAtTheFirstFailure(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		never, short := c.Irecv(mpi.Buffer{}, 0, 0), c.Irecv(mpi.Buffer{}, 0, 1)
		sent := make(chan error)
		// By then WaitAll is probably asleep, though either way must work.
		time.AfterFunc(20*time.Millisecond, func() { sent <- c.Send(mpi.Ptr(new(int)), 0, 1) })
		err := errors.Join(hasClass(mpi.WaitAll(never, short), mpi.ErrTruncate), <-sent,
			hasClass(mpi.WaitAll(never, c.Isend(mpi.Buffer{}, 5, 0)), mpi.ErrRank), c.Send(mpi.Buffer{}, 0, 0))
		index, _, anyErr := mpi.WaitAny(short, never)
		return errors.Join(err, anyErr, equal("the request still active", index, 1))
	})
}

func TestWaitContextLeavesTheRequestActive(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		var got int
		r := c.Irecv(mpi.Ptr(&got), 0, 0)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		value := 7
		return errors.Join(hasClass(errorOf(r.WaitContext(ctx)), context.DeadlineExceeded),
			c.Send(mpi.Ptr(&value), 0, 0), errorOf(r.WaitContext(t.Context())), equal("the value", got, 7))
	})
}

func TestPersistentRequestsRestart(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		peer := 1 - c.Rank()
		sent, got := make([]int32, 20_000), make([]int32, 20_000)
		send, sendErr := c.SendInit(mpi.Slice(sent), peer, 0)
		recv, recvErr := c.RecvInit(mpi.Slice(got), peer, 0)
		err := errors.Join(sendErr, recvErr, hasClass(mpi.StartAll(recv, recv), mpi.ErrRequest))
		for round := 0; round < 20 && err == nil; round++ {
			copy(sent, counting(round+c.Rank(), len(sent)))
			err = errors.Join(recv.Start(), hasClass(recv.Start(), mpi.ErrRequest), equal("Done", isClosed(recv.Done()), false),
				c.Barrier(), mpi.StartAll(send))
			// No further call: the next Start finds both complete and unreported.
			<-recv.Done()
			<-send.Done()
			err = errors.Join(err, firstDifference(got, counting(round+peer, len(got))))
		}
		return errors.Join(err, send.Free(), recv.Free(), hasClass(send.Start(), mpi.ErrRequest))
	})
}

func TestCancelTakesBackExactlyOneSend(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for _, dest := range []int{1, 0} {
			for _, count := range []int{1, 300_000} {
				var rs []*mpi.Request
				var err error
				if c.Rank() == 0 {
					for first := range 3 {
						rs = append(rs, c.Issend(mpi.Slice(counting(first, count)), dest, 0))
					}
					err = rs[1].Cancel()
					status, waitErr := rs[1].Wait()
					err = errors.Join(err, waitErr, equal("cancelled", status.Cancelled, true))
				} else {
					time.Sleep(20 * time.Millisecond) // making no call
				}
				err = errors.Join(err, c.Barrier())
				for first := 0; first <= 2 && c.Rank() == dest; first += 2 {
					got := unwritten(count)
					err = errors.Join(err, errorOf(c.Recv(mpi.Slice(got), 0, 0)), firstDifference(got, counting(first, count)))
				}
				if err := errors.Join(err, mpi.WaitAll(rs...), nothingPending(c), c.Barrier()); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func TestCancelRacingAReceiveIsCancelledOrDelivered(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for round := range effort(200, 45) {
			count := protocolCounts[round%(len(protocolCounts)-1)]
			got := unwritten(count)
			var r *mpi.Request
			var sendCancelled bool
			var err error
			if c.Rank() == 0 {
				r = sendModes[round%2].nonblocking(c, mpi.Slice(counting(round, count)), 1, 0)
				err = r.Cancel()
				status, waitErr := r.Wait()
				sendCancelled, err = status.Cancelled, errors.Join(err, waitErr)
			} else {
				time.Sleep(time.Duration(round%3) * 20 * time.Microsecond)
				r = c.Irecv(mpi.Slice(got), 0, 0)
			}
			if err := errors.Join(err, c.Bcast(mpi.Ptr(&sendCancelled), 0)); err != nil {
				return err
			}
			if c.Rank() == 1 {
				want := counting(round, count)
				if sendCancelled {
					want, err = unwritten(count), r.Cancel()
				}
				status, waitErr := r.Wait()
				err = errors.Join(err, waitErr, equal("cancelled", status.Cancelled, sendCancelled), firstDifference(got, want), nothingPending(c))
			}
			if err := errors.Join(err, c.Barrier()); err != nil {
				return fmt.Errorf("round %d: %w", round, err)
			}
		}
		return nil
	})
}

func TestManyGoroutinesKeepTheirOrder(t *testing.T) {
	const goroutines = 64
	messages := effort(40, 8)
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		peer := 1 - c.Rank()
		count := func(tag, i int) int { return []int{1, 30, 3000, 20_000}[(tag+i*i)%4] }
		errs := make([]error, 2*goroutines)
		var all sync.WaitGroup
		for tag := range goroutines {
			all.Go(func() {
				var rs []*mpi.Request
				for i := 0; i < messages && errs[tag] == nil; i++ {
					if b := mpi.Slice(counting(i, count(tag, i))); i%3 == 0 {
						errs[tag] = c.Send(b, peer, tag)
					} else {
						rs = append(rs, c.Isend(b, peer, tag))
					}
				}
				errs[tag] = errors.Join(errs[tag], mpi.WaitAll(rs...))
			})
			all.Go(func() {
				for i := 0; i < messages && errs[goroutines+tag] == nil; i++ {
					got, _, err := mpi.RecvSlice[int32](c, mpi.AnySource, tag)
					errs[goroutines+tag] = errors.Join(err, firstDifference(got, counting(i, count(tag, i))))
				}
			})
		}
		all.Wait()
		return errors.Join(errs...)
	})
}

func TestManyPendingMatchInReverse(t *testing.T) {
	n := effort(20_000, 2000)
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for _, unexpected := range []bool{false, true} {
			values, rs := counting(0, n), make([]*mpi.Request, n)
			if c.Rank() == 1 {
				values = unwritten(n)
			}
			post := func() {
				for i := range n {
					if tag := n - 1 - i; c.Rank() == 0 {
						rs[i] = c.Isend(mpi.Ptr(&values[i]), 1, i)
					} else {
						rs[i] = c.Irecv(mpi.Ptr(&values[tag]), []int{0, mpi.AnySource}[i%2], tag)
					}
				}
			}
			first := unexpected == (c.Rank() == 0)
			if first {
				post()
			}
			if err := errorOf(c.Sendrecv(mpi.Buffer{}, 1-c.Rank(), n, mpi.Buffer{}, 1-c.Rank(), n)); err != nil {
				return err
			}
			if !first {
				post()
			}
			var reported []int
			for len(reported) < n {
				some, err := mpi.WaitSome(rs...)
				if err != nil {
					return err
				}
				reported = append(reported, some...)
			}
			slices.Sort(reported)
			if err := errors.Join(firstDifference(values, counting(0, n)), equal("the distinct indices", len(slices.Compact(reported)), n)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestWaitsSpanSessions(t *testing.T) {
	requests, release := make(chan *mpi.Request), make(chan struct{})
	var jobs sync.WaitGroup
	for range 2 {
		jobs.Go(func() {
			if err := mpi.Run(1, func(c *mpi.Comm) error {
				r := c.Irecv(mpi.Buffer{}, 0, 0)
				requests <- r
				<-release
				err := c.Send(mpi.Buffer{}, 0, 0)
				<-r.Done()
				return err
			}); err != nil {
				t.Error(err)
			}
		})
	}
	rs := []*mpi.Request{<-requests, <-requests}
	time.AfterFunc(10*time.Millisecond, func() { close(release) })
	if err := mpi.WaitAll(rs...); err != nil {
		t.Error(err)
	}
	jobs.Wait()
}

func TestDoneIsOneChannelForEachRun(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		r := c.Irecv(mpi.Buffer{}, 0, 0)
		first, second := r.Done(), r.Done()
		return errors.Join(equal("the second channel", second, first), r.Cancel(), equal("closed", isClosed(first), true))
	})
}
