package mpi_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

func TestRunReturnsTheFirstFailureAndWakesTheRest(t *testing.T) {
	errMine := errors.New("mine")
	for name, tc := range map[string]struct {
		fail func(c *mpi.Comm) error
		want string
	}{
		"error":  {func(*mpi.Comm) error { return errMine }, "rank 2: mine"},
		"panic":  {func(*mpi.Comm) error { panic("boom") }, "rank 2: panic: boom"},
		"abort":  {func(c *mpi.Comm) error { c.Abort(7); return nil }, "with code 7"},
		"goexit": {func(*mpi.Comm) error { runtime.Goexit(); return nil }, "rank 2: its goroutine exited"},
	} {
		for _, btl := range []string{"", "^inproc", "tcp"} {
			t.Run(name+"/"+btl, func(t *testing.T) {
				woken := make([]error, 5)
				var started sync.WaitGroup
				started.Add(5)
				err := mpi.Run(5, func(c *mpi.Comm) (err error) {
					started.Done()
					switch c.Rank() {
					case 0:
						_, err = c.Recv(mpi.Buffer{}, mpi.AnySource, 0)
					case 1:
						err = c.Barrier()
					case 2:
						started.Wait()
						return tc.fail(c)
					case 3:
						err = c.Ssend(mpi.Slice(make([]byte, 1<<20)), 0, 1)
					case 4:
						r := c.Ibarrier()
						<-r.Done()
						err = r.Err()
					}
					woken[c.Rank()] = err
					return err
				}, mpi.WithParam("btl", btl))
				if err == nil || !strings.Contains(err.Error(), tc.want) || name == "error" && !errors.Is(err, errMine) {
					t.Errorf("Run returned %v, want %q", err, tc.want)
				}
				for rank, err := range woken {
					if rank != 2 && !errors.Is(err, mpi.ErrProcFailed) {
						t.Errorf("rank %d was woken with %v", rank, err)
					}
				}
			})
		}
	}
}

func TestRunRefusesBadArguments(t *testing.T) {
	body := func(*mpi.Comm) error { return nil }
	if err := errors.Join(hasClass(mpi.Run(0, body), mpi.ErrArg), hasClass(mpi.Run(1<<30, body), mpi.ErrArg), hasClass(mpi.Run(1, nil), mpi.ErrArg)); err != nil {
		t.Error(err)
	}
}

func TestUnreachablePeerNamesTheSetting(t *testing.T) {
	err := mpi.Run(2, func(*mpi.Comm) error { return nil }, mpi.WithParam("btl", "self"))
	if err == nil || !strings.Contains(err.Error(), `btl="self" (from API)`) {
		t.Errorf("got %v", err)
	}
}

func TestFinalizeWarnsOfLeftoversAndEndsAllCalls(t *testing.T) {
	var log bytes.Buffer
	s, err := mpi.Init(mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	if err != nil {
		t.Fatal(err)
	}
	c := s.World()
	pending := c.Irecv(mpi.Buffer{}, 0, 1)
	if err := errors.Join(equal("the size without a launcher", c.Size(), 1), s.Self().Send(mpi.Buffer{}, 0, 2), s.Finalize(),
		hasClass(errorOf(pending.Wait()), mpi.ErrFinalized), hasClass(c.Barrier(), mpi.ErrFinalized),
		hasClass(c.Isend(mpi.Buffer{}, 0, 0).Err(), mpi.ErrFinalized), hasClass(s.Finalize(), mpi.ErrFinalized)); err != nil {
		t.Error(err)
	}
	for _, want := range []string{"active requests", "Recv from 0, tag 1", "unreceived messages", "from 0, tag 2, on self"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
}

func TestWaitingForARankInFinalizeFails(t *testing.T) {
	overEveryTransport(t, 5, func(c *mpi.Comm) (err error) {
		switch c.Rank() {
		case 0:
			// A request that nobody awaits may still be cancelled.
			spared := c.Irecv(mpi.Buffer{}, 4, 1)
			_, err = c.Recv(mpi.Buffer{}, 4, 0)
			cancelErr := spared.Cancel()
			if status, waitErr := spared.Wait(); !status.Cancelled {
				return errors.Join(errors.New("the request was not cancelled"), cancelErr, waitErr)
			}
		case 1:
			err = c.Ssend(mpi.Buffer{}, 4, 0)
		case 2:
			freed := c.Irecv(mpi.Buffer{}, 4, 0)
			if err := errors.Join(freed.Free(), hasClass(errorOf(freed.Wait()), mpi.ErrProcFailed)); err != nil {
				return err
			}
			err = mpi.WaitAll(c.Irecv(mpi.Buffer{}, 4, 0))
		case 3:
			err = c.Bcast(mpi.Ptr(new(int)), 4)
			return hasClass(err, mpi.ErrProcFailed)
		case 4:
			return nil
		}
		return errors.Join(hasClass(err, mpi.ErrProcFailed), equal("rank 4 named", err != nil && strings.Contains(err.Error(), "rank 4"), true))
	})
}

// logLines passes on each line of a log, while there is room.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestHangReportNamesAConstructor(t *testing.T) {
	lines := make(logLines, 16)
	err := mpi.Run(2, func(c *mpi.Comm) error {
		if c.Rank() == 1 {
			timeout := time.After(time.Minute)
			for line := ""; !strings.Contains(line, "rank 0 has waited 20ms in Split on world"); {
				select {
				case line = <-lines:
				case <-timeout:
					return fmt.Errorf("the last report is %q", line)
				}
			}
		}
		return failureOf(c.Split(0, 0))
	}, mpi.WithParam("mpi_hang_timeout", "20ms"), mpi.WithLogger(slog.New(slog.NewTextHandler(lines, nil))))
	if err != nil {
		t.Error(err)
	}
}

func TestThousandGoroutineRanks(t *testing.T) {
	ranks := effort(1024, 128)
	runGoroutines(t, ranks, func(c *mpi.Comm) error {
		sum, err := mpi.AllreduceValue(c, c.Rank(), mpi.Sum)
		return errors.Join(err, equal("the sum", sum, ranks*(ranks-1)/2))
	})
}

func TestCallsRacingFinalizeEnd(t *testing.T) {
	for range effort(200, 50) {
		s, err := mpi.Init(mpi.WithLogger(slog.New(slog.DiscardHandler)))
		if err != nil {
			t.Fatal(err)
		}
		c, data := s.World(), mpi.Slice(make([]int, 100))
		var callers sync.WaitGroup
		for _, call := range []func() error{
			func() error { return c.Alltoallw([]mpi.Buffer{mpi.Ptr(new(int))}, []mpi.Buffer{mpi.Ptr(new(int))}) },
			func() error { return errorOf(s.Self().Iallreduce(mpi.InPlace, data, mpi.Sum).Wait()) },
			func() error { return errorOf(c.Sendrecv(mpi.Buffer{}, 0, 0, mpi.Buffer{}, 0, 0)) },
		} {
			callers.Go(func() {
				var err error
				for err == nil {
					err = call()
				}
				if err := hasClass(err, mpi.ErrFinalized); err != nil {
					t.Error(err)
				}
			})
		}
		runtime.Gosched()
		if err := s.Finalize(); err != nil {
			t.Error(err)
		}
		callers.Wait()
	}
}

func TestSendrecvGivesUpWithItsDeadHalf(t *testing.T) {
	runGoroutines(t, 3, func(c *mpi.Comm) error {
		switch c.Rank() {
		case 0:
			status, err := c.Sendrecv(mpi.Slice(make([]byte, 1<<20)), 1, 0, mpi.Buffer{}, 2, 0)
			return errors.Join(hasClass(err, mpi.ErrProcFailed), equal("the source", status.Source, mpi.AnySource), c.Send(mpi.Buffer{}, 1, 1))
		case 1:
			return errors.Join(errorOf(c.Recv(mpi.Buffer{}, 0, 1)), nothingPending(c))
		}
		return nil
	})
}

func TestNilSessionDoesNotPanic(t *testing.T) {
	s := (*mpi.Comm)(nil).Session()
	if err := errors.Join(hasClass(s.Finalize(), mpi.ErrArg), hasClass(s.SetParam("a", "b"), mpi.ErrArg),
		hasClass(s.World().Barrier(), mpi.ErrComm), hasClass(s.Self().Barrier(), mpi.ErrComm), equal("the parameters", len(s.Params()), 0)); err != nil {
		t.Error(err)
	}
}
