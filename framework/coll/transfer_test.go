package coll_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/mpi"
)

func TestReceiveAtOnceTakesOnlyItsOwnMessageAndOnlyOnce(t *testing.T) {
	const tag, lastTag = 1, 2
	m := module(func(c *coll.Comm, _ coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Barrier: {Blocking: func(a *coll.Args) error {
			if c.Rank() == 0 {
				return cmp.Or(a.SendTo(1, tag, mpi.Slice([]int{7, 8}).Span()), a.SendTo(1, lastTag, datatype.Span{}))
			}
			if err := a.RecvFrom(0, lastTag, datatype.Span{}); err != nil {
				return err
			}
			into, outcome := make([]int, 3), make(chan string, 1)
			call := (*opaque.Box[comm.Call])(a.Call).Open()
			try := func(peer, tag, count int) bool {
				return call.ReceiveAtOnce(peer, tag, new(mpi.Slice(into[:count]).Span()))
			}
			a.Go(func() {
				outcome <- fmt.Sprint(try(0, tag, 1), try(0, tag, 3), try(0, 0, 2), try(1, tag, 2), try(2, tag, 2), try(coll.ProcNull, tag, 2),
					try(0, tag, 2), try(0, tag, 2), into)
			})
			if got, want := <-outcome, "false false false false false false true false [7 8 0]"; got != want {
				return fmt.Errorf("got %s, want %s", got, want)
			}
			return nil
		}}}, nil
	})
	run(t, 2, m, (*mpi.Comm).Barrier)
}

// The sender keeps its engine, so it can copy nothing meanwhile.
func TestOnlyABusySendersMessageArrivesWithoutItsHelp(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456789"), 100_000)
	for busy, patience := range map[bool]time.Duration{true: 10 * time.Second, false: 50 * time.Millisecond} {
		received := make(chan struct{})
		send := func(a *coll.Args) error {
			unaided, done := false, make(chan error, 1)
			a.Go(func() {
				a.PostSend(&coll.Transfer{Peer: 1, Data: mpi.Slice(sent).Span(), Busy: busy, Done: func(err error) { done <- err }})
				select {
				case <-received:
					unaided = true
				case <-time.After(patience):
				}
			})
			if err := cmp.Or(a.RecvFrom(1, 1, datatype.Span{}), <-done); err != nil || unaided == busy {
				return err
			}
			return fmt.Errorf("Busy is %v, and that the message arrived unaided is %v", busy, unaided)
		}
		receive := func(a *coll.Args) error {
			got := make([]byte, len(sent))
			err := a.RecvFrom(0, 0, mpi.Slice(got).Span())
			if close(received); err == nil && !bytes.Equal(got, sent) {
				err = errors.New("the message has changed")
			}
			return cmp.Or(err, a.SendTo(0, 1, datatype.Span{}))
		}
		m := module(func(c *coll.Comm, _ coll.Table) (coll.Slots, error) {
			return coll.Slots{coll.Barrier: {Blocking: []coll.BlockingFunc{send, receive}[c.Rank()]}}, nil
		})
		run(t, 2, m, (*mpi.Comm).Barrier, mpi.WithParam("mpi_yield_when_idle", "false"))
	}
}
