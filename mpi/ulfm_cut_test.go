package mpi_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// reporter is a btl that carries nothing, through which a test reports losses.
type reporter struct {
	env      *framework.Env
	receiver btl.Receiver
	all      *sync.Map // by rank
}

func (r *reporter) Init(env *framework.Env, receiver btl.Receiver) (*btl.Module, error) {
	r.env, r.receiver = env, receiver
	r.all.Store(env.Rank(), r)
	return &btl.Module{
		MaxPayload: btl.MinPayload,
		Reaches:    func(int) bool { return false },
		Connect:    func(int) (btl.Endpoint, error) { return nil, errors.ErrUnsupported },
	}, nil
}

// runWithReporters gives each rank a node of its own, and a way to run code in its engine.
func runWithReporters(ranks int, body func(c *mpi.Comm, inEngine func(func(btl.Receiver))) error, more ...mpi.Option) error {
	all, nodes := new(sync.Map), make([]int, ranks)
	for rank := range nodes {
		nodes[rank] = rank
	}
	var started sync.WaitGroup
	started.Add(ranks)
	return mpi.Run(ranks, func(c *mpi.Comm) error {
		started.Done()
		started.Wait()
		found, _ := all.Load(c.Rank())
		r := found.(*reporter)
		return body(c, func(f func(btl.Receiver)) { r.env.Go(func() { f(r.receiver) }) })
	}, append(more, ftEnabled, mpi.WithNodes(nodes...), mpi.WithParam("btl_inproc_across_nodes", "true"), mpi.WithParam("mpi_hang_timeout", "1m"),
		mpi.WithComponents(btl.New("reporter", func() btl.Component { return &reporter{all: all} })))...)
}

var errSilence = errors.New("its host has stopped answering")

func TestOnlyOneSideOfACutGoesOn(t *testing.T) {
	for sides, goesOn := range map[string]string{"AABBB": "B", "ABBA": "A", "BA": "B", "AABBC": ""} {
		t.Run(sides, func(t *testing.T) {
			var cut, judged sync.WaitGroup
			cut.Add(len(sides))
			judged.Add(len(sides))
			var survivors atomic.Int32
			err := runWithReporters(len(sides), func(c *mpi.Comm, inEngine func(func(btl.Receiver))) error {
				side := sides[c.Rank():][:1]
				inEngine(func(r btl.Receiver) {
					for peer := range len(sides) {
						if sides[peer] != side[0] {
							r.Fail(peer, errSilence)
						}
					}
					cut.Done()
					cut.Wait() // nothing crosses, since no engine runs until all have made the cut
				})
				defer judged.Wait() // a rank's end would prove its death to the others
				defer judged.Done()
				rest, err := mpi.Survive(c, (*mpi.Comm).Barrier)
				if side == goesOn {
					survivors.Add(1)
					return cmp.Or(err, equal("the size", rest.Size(), strings.Count(sides, side)))
				}
				c.AckFailed(len(sides))
				_, agreeErr := c.Agree(1)
				_, shrinkErr := c.Shrink()
				for _, err := range []error{err, agreeErr, shrinkErr} {
					if !errors.Is(err, mpi.ErrProcFailed) || !strings.Contains(err.Error(), "cut link") {
						t.Errorf("rank %d, which may not go on, got %v", c.Rank(), err)
					}
				}
				return err // which must not end the other side
			})
			if goesOn == "" {
				err = hasClass(err, mpi.ErrProcFailed)
			} else if err == nil {
				err = equal("the number that go on", int(survivors.Load()), strings.Count(sides, goesOn))
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// Rank 2 is outnumbered in a pair, but belongs to the side of the world that goes on.
func TestAnErrorOnTheLargerSideEndsTheJob(t *testing.T) {
	errOwn, done := errors.New("the input is bad"), make(chan struct{})
	err := runWithReporters(3, func(c *mpi.Comm, inEngine func(func(btl.Receiver))) error {
		pair, err := c.Split(c.Rank()%2, 0)
		if _, _ = c.Agree(0); err != nil {
			return err
		}
		switch c.Rank() {
		case 0:
			<-done
			c.Crash()
		case 1:
			_, err = c.Shrink()
			return err
		}
		defer close(done)
		inEngine(func(r btl.Receiver) { r.Fail(0, errSilence) })
		_, pairErr := pair.Shrink()
		_, err = c.Shrink()
		return cmp.Or(hasClass(pairErr, mpi.ErrProcFailed), err, errOwn)
	})
	if !errors.Is(err, errOwn) {
		t.Fatalf("the job ended with %v", err)
	}
}

func TestProvedDeathsNeedNoMajority(t *testing.T) {
	done := make(chan struct{})
	err := runWithReporters(4, func(c *mpi.Comm, inEngine func(func(btl.Receiver))) error {
		if c.Rank() < 3 {
			<-done
			c.Crash()
		}
		defer close(done)
		inEngine(func(r btl.Receiver) {
			for peer := range 3 {
				r.Fail(peer, fmt.Errorf("its port refuses: %w", btl.ErrEnded))
			}
		})
		rest, err := c.Shrink()
		if err = cmp.Or(err, equal("the size", rest.Size(), 1)); err != nil {
			t.Error(err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Rank 0 alone loses touch with rank 5, which waits for ranks that still hear it.
func TestARankThatIsGivenUpIsExpelled(t *testing.T) {
	const ranks, outcast = 7, 5
	var told error
	err := runWithReporters(ranks, func(c *mpi.Comm, inEngine func(func(btl.Receiver))) error {
		if c.Rank() == outcast {
			for told == nil {
				told = c.Send(mpi.Slice(make([]byte, 1000)), 4, 0)
			}
			_, err := c.Shrink()
			told = cmp.Or(hasClass(err, mpi.ErrProcFailed), told)
			return told
		}
		if c.Rank() == 0 {
			inEngine(func(r btl.Receiver) { r.Fail(outcast, errSilence) })
		}
		for err := error(nil); c.Rank() == 4 && err == nil; {
			_, err = c.Recv(mpi.Slice(make([]byte, 1000)), outcast, 0)
		}
		awaitDeaths(c, 1)
		rest, err := c.Shrink()
		if err != nil {
			return err
		}
		return gathersRanks(rest, slices.Delete([]int{0, 1, 2, 3, 4, 5, 6}, outcast, outcast+1)...)
	})
	if err != nil || !errors.Is(told, mpi.ErrProcFailed) || !strings.Contains(told.Error(), "expelled") {
		t.Fatalf("the job ended with %v, and the rank that was given up with %v", err, told)
	}
}

// onQuery is a coll component through which a test acts just before a constructor's last exchange.
type onQuery func(c *coll.Comm)

func (f onQuery) Query(c *coll.Comm) (*coll.Module, error) {
	f(c)
	return nil, nil
}

// Rank 1 does its part of a Dup, and then stands still until rank 0, whose answer it needs, is
// dead. So only ranks 2 and 3 have the new communicator.
func TestShrinkDoesNotWaitForARankWhoseConstructorFailed(t *testing.T) {
	var beforeExchange [4]func() // each is used by its own rank
	still, made := make(chan struct{}), make(chan struct{}, len(beforeExchange))
	standStill := func(r btl.Receiver) {
		close(still)
		for range 3 {
			select {
			case <-made:
			case <-time.After(time.Second): // it had not done its part, so Dup fails on all
			}
		}
		r.Fail(0, btl.ErrEnded)
	}
	hook := onQuery(func(c *coll.Comm) {
		if f := beforeExchange[c.WorldRank(c.Rank())]; f != nil {
			beforeExchange[c.WorldRank(c.Rank())] = nil
			f()
		}
	})
	err := runWithReporters(len(beforeExchange), func(c *mpi.Comm, inEngine func(func(btl.Receiver))) error {
		switch c.Rank() {
		case 0:
			beforeExchange[0] = func() { <-still }
		case 1:
			beforeExchange[1] = func() { time.AfterFunc(100*time.Millisecond, func() { inEngine(standStill) }) }
		}
		dup, err := c.Dup()
		made <- struct{}{}
		crashIf(c, 0)
		defer func() { _, _ = c.Agree(0) }() // a rank in Finalize would end the wait
		if err != nil {
			return hasClass(err, mpi.ErrProcFailed)
		}
		rest, err := dup.Shrink()
		return cmp.Or(err, gathersRanks(rest, 2, 3))
	}, mpi.WithComponents(coll.New("hook", func() coll.Component { return hook })))
	if err != nil {
		t.Fatal(err)
	}
}
