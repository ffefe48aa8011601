package mpi_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// protocolCounts are numbers of int32 on both sides of each switch of protocol.
var protocolCounts = []int{0, 1, 6, 7, 22, 23, 1024, 1025, 2048, 2049, 4097, 8191, 8192, 16_385, 70_003, effort(1_000_000, 80_000)}

type sendMode struct {
	blocking    func(*mpi.Comm, mpi.Buffer, int, int) error
	nonblocking func(*mpi.Comm, mpi.Buffer, int, int) *mpi.Request
	persistent  func(*mpi.Comm, mpi.Buffer, int, int) (*mpi.Request, error)
}

var sendModes = []sendMode{
	{(*mpi.Comm).Send, (*mpi.Comm).Isend, (*mpi.Comm).SendInit},
	{(*mpi.Comm).Ssend, (*mpi.Comm).Issend, (*mpi.Comm).SsendInit},
	{(*mpi.Comm).Rsend, (*mpi.Comm).Irsend, (*mpi.Comm).RsendInit},
	{(*mpi.Comm).Bsend, (*mpi.Comm).Ibsend, (*mpi.Comm).BsendInit},
}

func (m sendMode) inForm(form int, c *mpi.Comm, b mpi.Buffer, dest, tag int) error {
	switch form {
	case 0:
		return m.blocking(c, b, dest, tag)
	case 1:
		return errorOf(m.nonblocking(c, b, dest, tag).Wait())
	}
	r, err := m.persistent(c, b, dest, tag)
	if err != nil {
		return err
	}
	return errors.Join(r.Start(), errorOf(r.Wait()), r.Free())
}

func TestEveryModeFormAndSize(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for _, peer := range []int{1 - c.Rank(), c.Rank()} {
			for m, mode := range sendModes {
				for i, count := range protocolCounts {
					got := unwritten(count + 1)
					r := c.Irecv(mpi.Slice(got), peer, i)
					if err := errors.Join(c.Barrier(), mode.inForm((m+i)%3, c, mpi.Slice(counting(c.Rank(), count)), peer, i)); err != nil {
						return err
					}
					status, err := r.Wait()
					want := mpi.Status{Source: peer, Tag: i, Count: count, Bytes: 4 * count}
					if err := errors.Join(err, equal("the status", status, want), firstDifference(got, append(counting(peer, count), -1))); err != nil {
						return fmt.Errorf("mode %d, count %d: %w", m, count, err)
					}
				}
			}
		}
		return nil
	})
}

func TestLayoutsMayDiffer(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for _, count := range protocolCounts {
			for _, strides := range [][2]int{{1, 2}, {2, 1}, {3, 2}} {
				stride := strides[c.Rank()]
				memory, want := unwritten(count*stride), unwritten(count*stride)
				for i := range count {
					want[i*stride] = int32(i)
				}
				layout := datatype.Vector(count, 1, stride, datatype.For[int32]())
				var err error
				if c.Rank() == 0 {
					err = c.Send(mpi.View(want, 1, layout), 1, 0)
				} else if err = errorOf(c.Recv(mpi.View(memory, 1, layout), 0, 0)); err == nil {
					err = firstDifference(memory, want)
				}
				if err != nil {
					return fmt.Errorf("count %d, strides %v: %w", count, strides, err)
				}
			}
		}
		return nil
	})
}

func TestTruncationOverrunsNothing(t *testing.T) {
	large := effort(1_000_000, 100_000)
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for _, tc := range [][2]int{{1, 0}, {1001, 1000}, {large, 1000}, {large, 0}, {large, large/2 + 1}} {
			for _, early := range []bool{true, false} {
				sent, room := tc[0], tc[1]
				if c.Rank() == 0 {
					if err := errors.Join(c.Barrier(), c.Send(mpi.Slice(counting(0, sent)), 1, 0), c.Send(mpi.Slice(counting(5, 3)), 1, 0)); err != nil {
						return err
					}
					continue
				}
				got, next := unwritten(sent), unwritten(3)
				var r *mpi.Request
				if early {
					r = c.Irecv(mpi.Slice(got[:room]), 0, 0)
				}
				err := c.Barrier()
				if !early {
					err = errors.Join(err, errorOf(c.Probe(0, 0)))
					r = c.Irecv(mpi.Slice(got[:room]), 0, 0)
				}
				if err := errors.Join(err, hasClass(mpi.WaitAll(r), mpi.ErrTruncate), hasClass(errorOf(r.Wait()), mpi.ErrTruncate),
					firstDifference(got, append(counting(0, room), unwritten(sent-room)...)),
					errorOf(c.Recv(mpi.Slice(next), 0, 0)), firstDifference(next, counting(5, 3))); err != nil {
					return fmt.Errorf("%d into %d: %w", sent, room, err)
				}
			}
		}
		return nil
	})
}

func TestWrongTypeIsRefusedAndBytesMatchAnything(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		for _, count := range []int{1, 100_000} {
			sent, got := mpi.Slice(make([]float64, count)), unwritten(2*count)
			if err := errors.Join(
				hasClass(errorOf(c.Sendrecv(sent, 0, 0, mpi.Slice(got), 0, 0)), mpi.ErrType), firstDifference(got, unwritten(2*count)),
				errorOf(c.Sendrecv(sent, 0, 0, mpi.Slice(make([]byte, 8*count)), 0, 0)),
			); err != nil {
				return err
			}
		}
		status, err := c.Sendrecv(mpi.Slice(make([]byte, 5)), 0, 0, mpi.Slice(unwritten(2)), 0, 0)
		return errors.Join(err, equal("the count of a partial element", status.Count, mpi.Undefined))
	})
}

func TestSynchronousSendWaitsForItsMatch(t *testing.T) {
	body := func(start func(*mpi.Comm, mpi.Buffer, int, int) *mpi.Request) func(*mpi.Comm) error {
		return func(c *mpi.Comm) error {
			if c.Rank() == 1 {
				return errors.Join(errorOf(c.Probe(0, 0)), c.Barrier(), c.Barrier(), errorOf(c.Recv(mpi.Buffer{}, 0, 0)))
			}
			r := start(c, mpi.Buffer{}, 1, 0)
			err := c.Barrier()
			_, done, testErr := r.Test()
			return errors.Join(err, testErr, equal("done before the receive", done, false), c.Barrier(), errorOf(r.Wait()))
		}
	}
	overEveryTransport(t, 2, body((*mpi.Comm).Issend))
	t.Run("mpi_sync_sends", func(t *testing.T) {
		runGoroutines(t, 2, body((*mpi.Comm).Isend), mpi.WithParam("mpi_sync_sends", "true"))
	})
}

// The shortest synchronous messages travel in their offers.
func TestShortSynchronousSendsArriveWholeAndOnlyOnceMatched(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) (err error) {
		const text = "some bytes, of which each has its own place"
		for length := 1; length <= 40 && err == nil; length++ {
			if c.Rank() == 0 {
				data := mpi.Slice([]byte(text[:length]))
				early, cut := c.Issend(data, 1, 0), c.Issend(data, 1, 1)
				err = c.Barrier()
				_, done, testErr := early.Test()
				err = errors.Join(err, testErr, equal("done before the receive", done, false), c.Barrier(), c.Ssend(data, 1, 2), mpi.WaitAll(early, cut))
				continue
			}
			early, cut, late := make([]byte, 40), make([]byte, 40), make([]byte, 40)
			posted := c.Irecv(mpi.Slice(late), 0, 2)
			err = errors.Join(errorOf(c.Probe(0, 1)), c.Barrier(), c.Barrier(), errorOf(c.Recv(mpi.Slice(early), 0, 0)), errorOf(posted.Wait()))
			_, cutErr := c.Recv(mpi.Slice(cut[:length-1]), 0, 1)
			padded := func(n int) string { return text[:n] + strings.Repeat("\x00", 40-n) }
			err = errors.Join(err, equal("the early message", string(early), padded(length)), equal("the late one", string(late), padded(length)),
				equal("the cut one", string(cut), padded(length-1)), equal("truncation", errors.Is(cutErr, mpi.ErrTruncate), true))
		}
		return err
	})
}

func TestAShortSynchronousSendCanBeCancelledThoughItsBytesHaveArrived(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		if c.Rank() == 0 {
			r := c.Issend(mpi.Slice([]byte("taken back")), 1, 0)
			err := errors.Join(c.Barrier(), r.Cancel())
			status, waitErr := r.Wait()
			return errors.Join(err, waitErr, equal("cancelled", status.Cancelled, true), c.Barrier(), c.Ssend(mpi.Slice([]byte("kept")), 1, 0))
		}
		got := make([]byte, 4)
		err := errors.Join(errorOf(c.Probe(0, 0)), c.Barrier(), c.Barrier(), errorOf(c.Recv(mpi.Slice(got), 0, 0)))
		return errors.Join(err, equal("the message", string(got), "kept"))
	})
}

func TestEarlyReadySendIsDeliveredAndLoggedOnce(t *testing.T) {
	var log bytes.Buffer
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		for value := range 3 {
			var got int
			if err := errors.Join(c.Rsend(mpi.Ptr(&value), 0, 0), errorOf(c.Probe(0, 0)), errorOf(c.Recv(mpi.Ptr(&got), 0, 0)), equal("the value", got, value)); err != nil {
				return err
			}
		}
		return nil
	}, mpi.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	if n := strings.Count(log.String(), "ready send"); n != 1 {
		t.Errorf("logged %d times:\n%s", n, &log)
	}
}

func TestBufferedSendCopiesAndIsCapped(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		const count = 200_000
		for range 3 {
			sent, got := counting(0, count), unwritten(count)
			err := c.Bsend(mpi.Slice(sent), 0, 0)
			clear(sent)
			if err := errors.Join(err, hasClass(c.Bsend(mpi.Slice(sent), 0, 0), mpi.ErrBuffer),
				hasClass(c.Ibsend(mpi.Slice(sent), 0, 0).Err(), mpi.ErrBuffer),
				errorOf(c.Recv(mpi.Slice(got), 0, 0)), firstDifference(got, counting(0, count)),
				// The receiver's release comes back behind this.
				errorOf(c.Sendrecv(mpi.Buffer{}, 0, 1, mpi.Buffer{}, 0, 1))); err != nil {
				return err
			}
		}
		return nil
	}, mpi.WithParam("mpi_bsend_limit", "1m"))
}

func TestProcNullCompletesAtOnce(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		b, want := mpi.Slice(unwritten(2)), mpi.Status{Source: mpi.ProcNull, Tag: mpi.AnyTag}
		var err error
		for _, mode := range sendModes {
			for form := range 3 {
				err = errors.Join(err, mode.inForm(form, c, b, mpi.ProcNull, 0))
			}
		}
		check := func(status mpi.Status, callErr error) {
			err = errors.Join(err, callErr, equal("the status", status, want))
		}
		check(c.Recv(b, mpi.ProcNull, 0))
		check(c.Irecv(b, mpi.ProcNull, 0).Wait())
		check(c.Probe(mpi.ProcNull, 0))
		check(c.SendrecvReplace(b, mpi.ProcNull, 0, mpi.ProcNull, 0))
		m, status, probeErr := c.Mprobe(mpi.ProcNull, 0)
		check(status, probeErr)
		check(m.Recv(b))
		return err
	})
}

func TestSendrecvReplaceRotates(t *testing.T) {
	overEveryTransport(t, 3, func(c *mpi.Comm) error {
		left := (c.Rank() + 2) % 3
		for _, count := range []int{5, 300_000} {
			data := counting(c.Rank(), count)
			if err := errors.Join(errorOf(c.SendrecvReplace(mpi.Slice(data), (c.Rank()+1)%3, 0, left, 0)), firstDifference(data, counting(left, count))); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestPointToPointRefusesBadArguments(t *testing.T) {
	body := func(c *mpi.Comm) error {
		s := counting(0, 4)
		b, int32s := mpi.Slice(s), datatype.For[int32]()
		var nowhere *mpi.Comm
		_, initErr := c.RecvInit(b, 1, 0)
		return errors.Join(
			hasClass(nowhere.Send(b, 0, 0), mpi.ErrComm), hasClass(nowhere.Irecv(b, 0, 0).Err(), mpi.ErrComm),
			hasClass(new(mpi.Comm).Send(b, 0, 0), mpi.ErrComm),
			equal("the text", fmt.Sprint(c.Send(b, 7, 0)), "mpi: Send on rank 0: destination 7 is outside [0, 1) and is not ProcNull"),
			hasClass(c.Send(b, -1, 0), mpi.ErrRank), hasClass(c.Send(b, mpi.AnySource, 0), mpi.ErrRank), hasClass(initErr, mpi.ErrRank),
			hasClass(c.Send(b, 0, mpi.AnyTag), mpi.ErrTag), hasClass(c.Isend(b, 0, 1<<31).Err(), mpi.ErrTag),
			hasClass(errorOf(c.Probe(0, -1)), mpi.ErrTag),
			hasClass(c.Send(mpi.Slice([]string{"a"}), 0, 0), mpi.ErrType), hasClass(c.Send(mpi.View(s, 1, nil), 0, 0), mpi.ErrType),
			hasClass(c.Send(mpi.View(s, 5, int32s), 0, 0), mpi.ErrBuffer), hasClass(c.Send(mpi.View(s, -1, int32s), 0, 0), mpi.ErrCount),
			hasClass(errorOf(c.Sendrecv(b, 0, 0, mpi.Slice(unwritten(4)), 9, 0)), mpi.ErrRank),
			nothingPending(c),
		)
	}
	runGoroutines(t, 1, body)
	runGoroutines(t, 1, body, mpi.WithParam("mpi_param_check", "false"))
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		b := mpi.Slice(counting(0, 4))
		return errors.Join(hasClass(c.Send(mpi.InPlace, 0, 0), mpi.ErrArg), hasClass(errorOf(c.Sendrecv(b, 0, 0, b, 0, 0)), mpi.ErrBuffer))
	})
}

func nothingPending(c *mpi.Comm) error {
	_, found, err := c.Iprobe(mpi.AnySource, mpi.AnyTag)
	return errors.Join(err, equal("a stray message", found, false))
}
