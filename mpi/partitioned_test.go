package mpi_test

import (
	"cmp"
	"errors"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// passesPartitions sends round a ring, with a goroutine for each partition at either end.
func passesPartitions(c *mpi.Comm, count, sent, received int) error {
	next, before := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	out, in := make([]int32, count), make([]int32, count)
	send, sendErr := c.PsendInit(mpi.Slice(out), sent, next, 5)
	recv, recvErr := c.PrecvInit(mpi.Slice(in), received, before, 5)
	err := cmp.Or(sendErr, recvErr)
	for run := 0; run < 3 && err == nil; run++ {
		failures := make([]error, sent+received+1)
		failures[sent+received] = mpi.StartAll(recv, send)
		var workers sync.WaitGroup
		for i := range sent {
			workers.Go(func() {
				first := i * count / sent
				copy(out[first:], counting(run+c.Rank()+first, count/sent))
				failures[i] = send.Pready(i)
			})
		}
		for i := range received {
			workers.Go(func() {
				for arrived := false; !arrived && failures[sent+i] == nil; {
					arrived, failures[sent+i] = recv.Parrived(i)
				}
				first, n := i*count/received, count/received
				failures[sent+i] = cmp.Or(failures[sent+i], firstDifference(in[first:][:n], counting(run+before+first, n)))
			})
		}
		workers.Wait()
		status, waitErr := recv.Wait()
		err = cmp.Or(cmp.Or(failures...), waitErr, errorOf(send.Wait()),
			equal("the status", status, mpi.Status{Source: before, Tag: 5, Count: count, Bytes: 4 * count}))
	}
	return cmp.Or(err, send.Free(), recv.Free())
}

func TestGoroutinesFillPartitionsSideBySide(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		wildcard := c.Irecv(mpi.Slice(make([]int32, 1)), mpi.AnySource, mpi.AnyTag)
		return cmp.Or(passesPartitions(c, 12, 4, 3), passesPartitions(c, 0, 2, 1), passesPartitions(c, 200_000, 5, 8),
			passesPartitions(c, 600, 300, 1), passesPartitions(c.Session().Self(), 60_000, 2, 3), isCancelled(wildcard))
	})
}

func TestPartitionsPairByTheirInitAndArriveAlone(t *testing.T) {
	overEveryTransport(t, 2, func(world *mpi.Comm) error {
		c, err := splitInter(world, 1)
		first, second, init := counting(10, 2), counting(20, 2), c.PsendInit
		if world.Rank() == 1 {
			first, second, init = unwritten(2), unwritten(2), c.PrecvInit
		}
		a, aErr := init(mpi.Slice(first), 2, 0, 0)
		b, bErr := init(mpi.Slice(second), 2, 0, 0)
		if err = cmp.Or(err, aErr, bErr, c.Free(), mpi.StartAll(b, a)); err != nil {
			return err
		}
		if world.Rank() == 0 {
			return cmp.Or(b.Pready(1), world.Barrier(), b.Pready(0), a.Pready(1, 0), errorOf(a.Wait()), errorOf(b.Wait()))
		}
		for arrived := false; !arrived && err == nil; {
			arrived, err = b.Parrived(1)
		}
		early, _ := b.Parrived(0)
		return cmp.Or(err, equal("an unready partition's arrival", early, false), equal("the ready one", second[1], 21), world.Barrier(),
			errorOf(a.Wait()), errorOf(b.Wait()), firstDifference(first, counting(10, 2)), firstDifference(second, counting(20, 2)))
	})
}

func TestPartitionsRefuseBadUse(t *testing.T) {
	runGoroutines(t, 1, func(c *mpi.Comm) error {
		b := mpi.Slice(make([]int32, 6))
		refused := func(_ *mpi.Request, err error) error { return err }
		send, _ := c.PsendInit(b, 2, mpi.ProcNull, 0)
		recv, _ := c.PrecvInit(b, 2, mpi.ProcNull, 0)
		_, wrongEnd := send.Parrived(0)
		failures := []error{
			hasClass(refused(c.PsendInit(b, 4, 0, 0)), mpi.ErrCount), hasClass(refused(c.PsendInit(b, 0, 0, 0)), mpi.ErrCount),
			hasClass(refused(c.PrecvInit(b, 1, mpi.AnySource, 0)), mpi.ErrRank), hasClass(refused(c.PrecvInit(b, 1, 0, mpi.AnyTag)), mpi.ErrTag),
			hasClass(wrongEnd, mpi.ErrRequest), hasClass((*mpi.Request)(nil).Pready(0), mpi.ErrRequest), hasClass(send.Pready(0), mpi.ErrRequest),
			mpi.StartAll(send, recv), hasClass(send.Pready(2), mpi.ErrArg), send.Pready(0), hasClass(send.Pready(0), mpi.ErrRequest),
			hasClass(send.Free(), mpi.ErrRequest), hasClass(send.Cancel(), mpi.ErrRequest), send.Pready(1), errorOf(send.Wait()), errorOf(recv.Wait()),
		}
		return errors.Join(failures...)
	})
	runGoroutines(t, 2, func(c *mpi.Comm) (err error) {
		for _, tc := range []struct {
			recv  mpi.Buffer
			class error
		}{{mpi.Slice(unwritten(3)), mpi.ErrTruncate}, {mpi.Slice(make([]float32, 4)), mpi.ErrType}} {
			var r *mpi.Request
			if c.Rank() == 0 { // which never calls Pready, and so must hear of the failure
				r, tc.class = started(c.PsendInit(mpi.Slice(unwritten(4)), 2, 1, 0)), nil
			} else {
				r = started(c.PrecvInit(tc.recv, 1, 0, 0))
			}
			for range 2 {
				if _, failure := r.Wait(); failure == nil || tc.class != nil {
					err = errors.Join(err, hasClass(failure, cmp.Or(tc.class, mpi.ErrMismatch)))
				}
				_ = r.Start()
			}
			_, _ = r.Wait()
		}
		return cmp.Or(err, passesPartitions(c, 4, 2, 2))
	})
}

func TestAPartitionedReceiveMayHaveRoomToSpare(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		in := unwritten(12)
		send, sendErr := c.PsendInit(mpi.Slice(counting(10, 6)), 2, 1-c.Rank(), 0)
		recv, recvErr := c.PrecvInit(mpi.Slice(in), 3, 1-c.Rank(), 0)
		if err := cmp.Or(sendErr, recvErr); err != nil {
			return err
		}
		for range 2 {
			copy(in, unwritten(12))
			err := cmp.Or(mpi.StartAll(recv, send), send.Pready(1, 0))
			for arrived := false; !arrived && err == nil; {
				arrived, err = recv.Parrived(2)
			}
			status, failure := recv.Wait()
			if err := errors.Join(err, failure, errorOf(send.Wait()), equal("the count", status.Count, 6),
				firstDifference(in, append(counting(10, 6), unwritten(6)...))); err != nil {
				return err
			}
		}
		return cmp.Or(send.Free(), recv.Free())
	})
}

func TestEmptyPartitionsArriveOnlyOnceTheyAreReady(t *testing.T) {
	err := mpi.Run(1, func(c *mpi.Comm) error {
		send, sendErr := c.PsendInit(mpi.Buffer{}, 2, 0, 0)
		recv, recvErr := c.PrecvInit(mpi.Buffer{}, 3, 0, 0)
		err := cmp.Or(sendErr, recvErr, mpi.StartAll(recv, send))
		early, _ := recv.Parrived(0)
		err = cmp.Or(err, send.Pready(0, 1), errorOf(send.Wait()))
		for arrived := false; !arrived && err == nil; {
			arrived, err = recv.Parrived(0)
		}
		return cmp.Or(err, equal("Parrived before Pready", early, false), errorOf(recv.Wait()), send.Free(), recv.Free())
	})
	if err != nil {
		t.Fatal(err)
	}
}
