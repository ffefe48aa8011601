// Package inproc is the btl between ranks that are goroutines of one process, and
// by default on one node. Its frames and single copies are all in Go memory, so that
// the race detector sees each message as an edge.
//
// In a small job each pair of ranks has rings, which need no lock. Their number
// grows with the square of the ranks, so in a large job each rank has an inbox instead.
package inproc

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/params"
)

func init() {
	btl.Register("inproc", func() btl.Component { return new(component) })
}

type component struct {
	limits      btl.Limits
	ringRanks   *params.Param[int]
	acrossNodes *params.Param[bool]

	env  *framework.Env
	rank int

	rings     *shmem.Rings
	ringBytes int
	inbox     *inbox
}

// job is what the ranks share.
type job struct {
	heap    shmem.Heap
	ranks   sync.Map // of *component, by rank
	batches sync.Pool
}

// A site's list that names shared memory should suit a job of goroutines too.
func (*component) Naming() framework.Naming {
	return framework.Naming{IncludedWith: []string{"shm", "sm", "vader"}}
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.limits = btl.RegisterLimits(r, 65537, 8<<10)
	c.ringRanks = r.Int(params.Spec{
		Name: "max_ring_ranks", Level: 5,
		Help: "The largest job in which each pair of ranks gets rings, of at least 72 KiB. " +
			"In a larger one each rank has one inbox, which takes a lock for each message but holds only what is in flight.",
	}, 32, 0, math.MaxInt32)
	c.acrossNodes = r.Bool(params.Spec{
		Name: "across_nodes", Level: 6,
		Help: "Also carry the messages between the nodes of mpi.WithNodes. That is faster than tcp and needs no sockets, " +
			"but the metrics then count them with those within a node.",
	}, false)
}

func (c *component) Init(env *framework.Env, receiver btl.Receiver) (*btl.Module, error) {
	shared := framework.Shared[job](env)
	if shared == nil {
		return nil, fmt.Errorf("the ranks are processes: %w", errors.ErrUnsupported)
	}
	c.env, c.rank = env, env.Rank()
	maxPayload := max(c.limits.EagerLimit.Get(), 4<<10)
	if env.Size() <= c.ringRanks.Get() {
		c.rings = shmem.NewRings(env, receiver)
		c.ringBytes = shmem.RingBytes(min(256<<10, 1<<20/env.Size()), maxPayload)
	} else {
		c.inbox = &inbox{receiver: receiver, wake: env.Wake, spare: &shared.batches}
		env.AddPoller(framework.Poller{
			Poll:   c.inbox.poll,
			Arm:    func(func(int, bool)) { c.inbox.setAsleep(true) },
			Disarm: func() { c.inbox.setAsleep(false) },
		})
	}
	shared.ranks.Store(c.rank, c)

	return &btl.Module{
		Exclusivity: c.limits.Exclusivity.Get(),
		EagerLimit:  c.limits.EagerLimit.Get(),
		MaxPayload:  maxPayload,
		Memory:      &shared.heap,
		Reaches: func(peer int) bool {
			_, open := shared.ranks.Load(peer)
			return open && peer != c.rank && (c.acrossNodes.Get() || env.SameNode(peer))
		},
		Connect: func(peer int) (btl.Endpoint, error) {
			other, _ := shared.ranks.Load(peer)
			return c.connect(other.(*component))
		},
	}, nil
}

func (c *component) connect(other *component) (btl.Endpoint, error) {
	if other.inbox != nil {
		return &sender{from: c, to: other.inbox}, nil
	}
	ring := make([]byte, c.ringBytes)
	endpoint, err := c.rings.AddWriter(ring, other.env.Wake)
	if err == nil {
		// A ring that suits its writer suits its reader.
		other.env.Go(func() { _ = other.rings.AddReader(c.rank, ring, c.env.Wake) })
	}
	return endpoint, err
}
