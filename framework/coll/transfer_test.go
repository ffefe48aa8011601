package coll_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

func TestTryRecvTakesOnlyItsOwnMessageAndOnlyOnce(t *testing.T) {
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
			try := func(peer, tag, count int) bool { return a.TryRecv(peer, tag, new(mpi.Slice(into[:count]).Span())) }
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
