package colltest_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

// channelBarrier meets the other ranks on a Go channel, where no failure reaches it by itself.
type channelBarrier struct {
	meetings *sync.Map // of *meeting, by meetingKey
	// letGo ends a communicator's waits, or is a fault in its place.
	letGo  func(failed chan error, cause error)
	failed sync.Map // of chan error, by *coll.Comm
}

type meeting struct {
	mu      sync.Mutex
	arrived int
	all     chan struct{}
}

type meetingKey struct {
	name            string
	first, sequence int
}

func (b *channelBarrier) Query(c *coll.Comm) (*coll.Module, error) {
	if c.IsInter() {
		return &coll.Module{Declined: "it is for one group"}, nil
	}
	failed := make(chan error, 1)
	b.failed.Store(c, failed)
	barrier := func(a *coll.Args) error {
		found, _ := b.meetings.LoadOrStore(meetingKey{c.Name(), c.WorldRank(0), int(a.Sequence())}, &meeting{all: make(chan struct{})})
		m := found.(*meeting)
		m.mu.Lock()
		if m.arrived++; m.arrived == c.Size() {
			b.meetings.Delete(meetingKey{c.Name(), c.WorldRank(0), int(a.Sequence())})
			close(m.all)
		}
		m.mu.Unlock()
		select {
		case <-m.all:
			return nil
		case err := <-failed:
			b.meetings.Clear()
			return err
		}
	}
	return &coll.Module{Priority: 100, Enable: func(coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Barrier: {Blocking: barrier}}, nil
	}}, nil
}

func (b *channelBarrier) PeerDied(c *coll.Comm, _ int, cause error) { b.Revoked(c, cause) }

func (b *channelBarrier) Revoked(c *coll.Comm, cause error) {
	failed, _ := b.failed.Load(c)
	b.letGo(failed.(chan error), cause)
}

func checkChannelBarrier(timeout time.Duration, letGo func(chan error, error)) error {
	meetings := new(sync.Map)
	component := coll.New("channels", func() coll.Component { return &channelBarrier{meetings: meetings, letGo: letGo} })
	return colltest.Suite{Ranks: []int{3}, Timeout: timeout}.Run("channels", mpi.WithComponents(component))
}

func TestObserverThatLetsGoPasses(t *testing.T) {
	if err := checkChannelBarrier(0, func(failed chan error, cause error) { failed <- cause }); err != nil {
		t.Fatal(err)
	}
}

func TestObserverThatHoldsOnFails(t *testing.T) {
	var ignored sync.Map
	err := checkChannelBarrier(500*time.Millisecond, func(failed chan error, cause error) { ignored.Store(failed, cause) })
	for failed, cause := range ignored.Range {
		failed.(chan error) <- cause.(error)
	}
	if err == nil || !strings.Contains(err.Error(), "when rank 0 dies: hang") {
		t.Fatalf("got %v, want a hang", err)
	}
}

func TestObserverThatHidesAFailureFails(t *testing.T) {
	err := checkChannelBarrier(0, func(failed chan error, _ error) { failed <- nil })
	if err == nil || !strings.Contains(err.Error(), "the barrier succeeds without it") {
		t.Fatalf("got %v, want a false success", err)
	}
}
