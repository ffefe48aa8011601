package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// A blockingReceive waits for rank 1 to send one value with a tag.
type blockingReceive struct {
	name    string
	receive func(c *mpi.Comm, into mpi.Buffer, tag int) error
}

// withIdle runs wait on a receive and on another that never completes.
func withIdle(wait func(rs ...*mpi.Request) error) func(*mpi.Comm, mpi.Buffer, int) error {
	return func(c *mpi.Comm, into mpi.Buffer, tag int) error {
		idle := c.Irecv(mpi.Buffer{}, 1, 1<<30+tag)
		return errors.Join(wait(idle, c.Irecv(into, 1, tag)), idle.Cancel(), errorOf(idle.Wait()))
	}
}

var blockingReceives = []blockingReceive{
	{"Recv", func(c *mpi.Comm, into mpi.Buffer, tag int) error { return errorOf(c.Recv(into, 1, tag)) }},
	{"Sendrecv", func(c *mpi.Comm, into mpi.Buffer, tag int) error {
		return errors.Join(errorOf(c.Sendrecv(mpi.Buffer{}, 0, tag, into, 1, tag)), errorOf(c.Recv(mpi.Buffer{}, 0, tag)))
	}},
	{"Wait", func(c *mpi.Comm, into mpi.Buffer, tag int) error { return errorOf(c.Irecv(into, 1, tag).Wait()) }},
	{"WaitContext", func(c *mpi.Comm, into mpi.Buffer, tag int) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		return errorOf(c.Irecv(into, 1, tag).WaitContext(ctx))
	}},
	{"Done", func(c *mpi.Comm, into mpi.Buffer, tag int) error {
		r := c.Irecv(into, 1, tag)
		<-r.Done()
		return errorOf(r.Wait())
	}},
	{"WaitAll", func(c *mpi.Comm, into mpi.Buffer, tag int) error { return mpi.WaitAll(c.Irecv(into, 1, tag), nil) }},
	{"WaitAny", withIdle(func(rs ...*mpi.Request) error {
		index, _, err := mpi.WaitAny(rs...)
		return errors.Join(err, equal("the index", index, 1))
	})},
	{"WaitSome", withIdle(func(rs ...*mpi.Request) error {
		indices, err := mpi.WaitSome(rs...)
		return errors.Join(err, firstDifference(indices, []int{1}))
	})},
	{"Probe", func(c *mpi.Comm, into mpi.Buffer, tag int) error {
		return errors.Join(errorOf(c.Probe(1, tag)), errorOf(c.Recv(into, 1, tag)))
	}},
}

// answerOneAtATime blocks that many goroutines of rank 0 in receive. Rank 1 answers
// them in random order, each once the one before has returned.
func answerOneAtATime(c *mpi.Comm, waiters int, receive func(into mpi.Buffer, i int) error, send func(from mpi.Buffer, i int) error) error {
	const nextTag = 1 << 29
	if c.Rank() == 1 {
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(waiters) {
			if err := errors.Join(errorOf(c.Recv(mpi.Buffer{}, 0, nextTag)), send(mpi.Slice(counting(i, 1)), i)); err != nil {
				return err
			}
		}
		return nil
	}
	var started sync.WaitGroup
	started.Add(waiters)
	results := make(chan error, waiters)
	for i := range waiters {
		go func() {
			got := unwritten(1)
			started.Done()
			err := receive(mpi.Slice(got), i)
			results <- errors.Join(err, equal("the value", got[0], int32(i)))
		}()
	}
	started.Wait()
	for range waiters {
		if err := errors.Join(c.Send(mpi.Buffer{}, 1, nextTag), <-results); err != nil {
			return err
		}
	}
	return nil
}

func (b blockingReceive) run(c *mpi.Comm, waiters int) error {
	return answerOneAtATime(c, waiters,
		func(into mpi.Buffer, i int) error { return b.receive(c, into, i) },
		func(from mpi.Buffer, i int) error { return c.Send(from, 0, i) })
}

// bcastOneAtATime has each goroutine wait in a Bcast on a communicator of its own.
func bcastOneAtATime(c *mpi.Comm, comms []*mpi.Comm) error {
	bcast := func(b mpi.Buffer, i int) error { return comms[i].Bcast(b, 1) }
	return answerOneAtATime(c, len(comms), bcast, bcast)
}

func dups(c *mpi.Comm, count int) (comms []*mpi.Comm, err error) {
	comms = make([]*mpi.Comm, count)
	for i := 0; i < count && err == nil; i++ {
		comms[i], err = c.Dup()
	}
	return comms, err
}

func TestAGoroutineForEachReceive(t *testing.T) {
	overEveryTransport(t, 2, func(c *mpi.Comm) error {
		for _, b := range blockingReceives {
			if err := b.run(c, effort(300, 100)); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
		comms, err := dups(c, 50)
		if err != nil {
			return err
		}
		return bcastOneAtATime(c, comms)
	})
}

// Waking every waiter at each completion would make this take many minutes.
func TestTenThousandGoroutinesInWaitAll(t *testing.T) {
	waitAll := blockingReceives[5]
	testjob.Run(t, 2, func(c *mpi.Comm) error { return waitAll.run(c, effort(10_000, 1000)) })
}
