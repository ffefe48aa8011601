package mpi_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// nodeReader is a component that checks the placement that it is shown.
type nodeReader struct {
	t    *testing.T
	want []int
}

func (r nodeReader) Open(env *framework.Env) error {
	local := 0
	for peer, node := range r.want {
		same := node == r.want[env.Rank()]
		if env.Node(peer) != node || env.SameNode(peer) != same {
			r.t.Errorf("rank %d sees rank %d on node %d, want %d", env.Rank(), peer, env.Node(peer), node)
		}
		if same {
			local++
		}
	}
	if env.LocalSize() != local || !env.OneHost() {
		r.t.Errorf("rank %d: LocalSize is %d, want %d; OneHost is %t", env.Rank(), env.LocalSize(), local, env.OneHost())
	}
	return nil
}

func (nodeReader) Query(*coll.Comm) (*coll.Module, error) {
	return &coll.Module{Declined: "it only looks"}, nil
}

func TestWithNodesPlacesTheRanks(t *testing.T) {
	for _, tc := range []struct{ labels, nodes []int }{
		{[]int{5}, []int{0}},
		{[]int{7, 7, 7}, []int{0, 0, 0}},
		{[]int{0, 0, 1, 1}, []int{0, 0, 1, 1}},
		{[]int{2, 0, 1, 0, 2}, []int{2, 0, 1, 0, 2}},
		{[]int{math.MaxInt, -3, 40, math.MinInt, -3}, []int{3, 1, 2, 0, 1}},
	} {
		for _, btls := range []string{"", "^inproc"} {
			err := mpi.Run(len(tc.labels), func(world *mpi.Comm) error {
				var neighbors []int
				for peer, node := range tc.nodes {
					switch transport := world.Transport(peer); {
					case node == tc.nodes[world.Rank()]:
						neighbors = append(neighbors, peer)
						if btls == "" && peer != world.Rank() && transport != "inproc" {
							return fmt.Errorf("%s reaches rank %d, on this node", transport, peer)
						}
					case transport != "tcp":
						return fmt.Errorf("%s reaches rank %d, on another node", transport, peer)
					}
				}
				node, err := world.SplitShared(0)
				if err != nil {
					return err
				}
				got := make([]int, node.Size())
				err = node.Allgather(mpi.Slice([]int{world.Rank()}), mpi.Slice(got))
				if err == nil && !slices.Equal(got, neighbors) {
					err = fmt.Errorf("SplitShared gave ranks %v, want %v", got, neighbors)
				}
				return errors.Join(err, world.Barrier())
			}, mpi.WithNodes(tc.labels...), mpi.WithParam("btl", btls),
				mpi.WithComponents(coll.New("reader", func() coll.Component { return nodeReader{t, tc.nodes} })))
			if err != nil {
				t.Errorf("nodes %v, btl=%s: %v", tc.labels, btls, err)
			}
		}
	}
}

func TestBytesBetweenNodesAreCounted(t *testing.T) {
	const length = 1 << 20
	registry := prometheus.NewRegistry()
	err := mpi.Run(4, func(world *mpi.Comm) error {
		out, in := make([]byte, length), make([]byte, length)
		_, err := world.Sendrecv(mpi.Slice(out), (world.Rank()+1)%4, 0, mpi.Slice(in), (world.Rank()+3)%4, 0)
		return err
	}, mpi.WithNodes(0, 0, 0, 1), mpi.WithRegisterer(registry))
	if err != nil {
		t.Fatal(err)
	}
	for _, btl := range []string{"tcp", "inproc"} {
		// Start-up sends a few bytes too.
		sent, err := metricSum(registry, "mica_btl_bytes_total direction=sent btl="+btl)
		if err != nil || sent < 2*length || sent > 2*length+1000 {
			t.Errorf("%s sent %.0f bytes (%v), want two messages of %d", btl, sent, err, length)
		}
	}
}

func TestWithNodesRefusesAWrongLength(t *testing.T) {
	for _, nodes := range [][]int{nil, {0}, {0, 1, 2}} {
		err := mpi.Run(2, (*mpi.Comm).Barrier, mpi.WithNodes(nodes...))
		want := fmt.Sprintf("WithNodes places %d ranks, but the job has 2", len(nodes))
		if !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), want) {
			t.Errorf("nodes %v: got %v, want ErrArg and %q", nodes, err, want)
		}
	}
}

func TestWithNodesIsOnlyForRun(t *testing.T) {
	if _, err := mpi.Init(mpi.WithNodes(0)); !errors.Is(err, mpi.ErrArg) || !strings.Contains(err.Error(), "only for Run") {
		t.Errorf("got %v, want ErrArg and a pointer to Run", err)
	}
}
