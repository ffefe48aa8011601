package colltest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/mpi"
)

// byNode is a component that makes a Bcast slot from where the ranks are, or
// declines by making none.
type byNode struct {
	env   *framework.Env
	bcast func(c *coll.Comm, nodes []int, below coll.Table) coll.BlockingFunc
}

func (b *byNode) Open(env *framework.Env) error {
	b.env = env
	return nil
}

func (b *byNode) Query(c *coll.Comm) (*coll.Module, error) {
	if c.IsInter() {
		return &coll.Module{Declined: "it needs an intracommunicator"}, nil
	}
	nodes := make([]int, c.Size())
	for rank := range nodes {
		nodes[rank] = b.env.Node(c.WorldRank(rank))
	}
	return &coll.Module{Priority: 100, Enable: func(below coll.Table) (coll.Slots, error) {
		return coll.Slots{coll.Bcast: {Blocking: b.bcast(c, nodes, below)}}, nil
	}}, nil
}

func (b byNode) option() mpi.Option {
	return mpi.WithComponents(coll.New("bynode", func() coll.Component { return &byNode{bcast: b.bcast} }))
}

var bcasts = colltest.Suite{Operations: []coll.Operation{coll.Bcast}, Ranks: []int{6}, SegmentBytes: []int{64}}

// hierarchical broadcasts to a leader on each node, and from there within it.
func hierarchical(networkPhase bool) byNode {
	return byNode{bcast: func(c *coll.Comm, nodes []int, _ coll.Table) coll.BlockingFunc {
		return func(a *coll.Args) error {
			source := func(rank int) int {
				switch leader := slices.Index(nodes, nodes[rank]); {
				case nodes[rank] == nodes[a.Root]:
					return a.Root
				case rank != leader:
					return leader
				case networkPhase:
					return a.Root
				default:
					return rank
				}
			}
			if from := source(c.Rank()); from != c.Rank() {
				if err := a.RecvFrom(from, 0, a.Recv.Span()); err != nil {
					return err
				}
			}
			for rank := range nodes {
				if rank != c.Rank() && source(rank) == c.Rank() {
					if err := a.SendTo(rank, 0, a.Recv.Span()); err != nil {
						return err
					}
				}
			}
			return nil
		}
	}}
}

func TestAComponentWithoutItsNetworkPhaseFails(t *testing.T) {
	bcasts.Check(t, "bynode", hierarchical(true).option())
	broken := hierarchical(false).option()
	if err := bcasts.Run("bynode", broken); err == nil || !strings.Contains(err.Error(), "on nodes [") {
		t.Errorf("got %v, want an error that shows the placement", err)
	}
	refuses := byNode{bcast: func(_ *coll.Comm, nodes []int, below coll.Table) coll.BlockingFunc {
		if slices.Max(nodes) > 0 {
			return func(*coll.Args) error { return fmt.Errorf("no network: %w", mpi.ErrArg) }
		}
		return below[coll.Bcast].Blocking
	}}
	if err := bcasts.Run("bynode", refuses.option()); err == nil || !strings.Contains(err.Error(), "no network") {
		t.Errorf("got %v, want the error of the call", err)
	}
	// One node alone cannot tell.
	bcasts.Check(t, "bynode", broken, mpi.WithNodes(make([]int, 6)...))
}

// callsByPlacement counts the calls that a component gets, if it serves where it is told to.
func callsByPlacement(t *testing.T, serves func(nodes []int) bool, opts ...mpi.Option) (calls map[string]int, total int) {
	var mu sync.Mutex
	calls = map[string]int{}
	counter := byNode{bcast: func(c *coll.Comm, nodes []int, below coll.Table) coll.BlockingFunc {
		if !serves(nodes) {
			return nil
		}
		return func(a *coll.Args) error {
			if c.Rank() == 0 && !a.IsChild() {
				mu.Lock()
				calls[fmt.Sprint(nodes)]++
				total++
				mu.Unlock()
			}
			return below[coll.Bcast].Blocking(a)
		}
	}}
	bcasts.Check(t, "bynode", append(opts, counter.option())...)
	return calls, total
}

func TestEveryTrialRunsOnceWhereverTheComponentServes(t *testing.T) {
	const one, block, roundRobin, uneven, noOrder = "[0 0 0 0 0 0]", "[0 0 1 1 2 2]", "[0 1 2 0 1 2]", "[0 1 1 2 2 2]", "[2 0 0 2 1 0]"
	always := func([]int) bool { return true }
	_, all := callsByPlacement(t, always, mpi.WithNodes(0, 1, 0, 1, 0, 1))
	for _, want := range [][]string{{one, block, roundRobin, uneven, noOrder}, {block, roundRobin, uneven, noOrder}, {one}, {block, roundRobin}} {
		calls, total := callsByPlacement(t, func(nodes []int) bool { return slices.Contains(want, fmt.Sprint(nodes)) })
		if !slices.Equal(slices.Sorted(maps.Keys(calls)), slices.Sorted(slices.Values(want))) || total != all {
			t.Errorf("serving on %v, it got the calls %v, want %d in all", want, calls, all)
		}
	}
}

func TestOptionsForOneNodeCheckOneNode(t *testing.T) {
	log := &logRecorder{TB: t}
	bcasts.Check(log, "libnbc", mpi.WithParam("btl", "inproc"), mpi.WithParam("btl_inproc_across_nodes", "false"), mpi.WithParam("coll", "libnbc"))
	if !strings.Contains(log.text, "not checked on several nodes") {
		t.Errorf("the log has %q, want a warning", log.text)
	}
}
