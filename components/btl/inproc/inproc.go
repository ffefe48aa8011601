// Package inproc is the btl between ranks that are goroutines of one process. Its
// rings and single copies are all in Go memory, so that the race detector sees
// each message as an edge.
package inproc

import (
	"errors"
	"fmt"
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
	limits btl.Limits
	env    *framework.Env
	rings  *shmem.Rings
}

// job is what the ranks share.
type job struct {
	heap  shmem.Heap
	ranks sync.Map // of *component, by rank
}

// A site's list that names shared memory should suit a job of goroutines too.
func (*component) Naming() framework.Naming {
	return framework.Naming{IncludedWith: []string{"shm", "sm", "vader"}}
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.limits = btl.RegisterLimits(r, 65537, 8<<10)
}

func (c *component) Init(env *framework.Env, receiver btl.Receiver) (*btl.Module, error) {
	shared := framework.Shared[job](env)
	if shared == nil {
		return nil, fmt.Errorf("the ranks are processes: %w", errors.ErrUnsupported)
	}
	c.env, c.rings = env, shmem.NewRings(env, receiver)
	shared.ranks.Store(env.Rank(), c)

	// All the rings of a job are on one heap, so a large job gets small ones.
	maxPayload := max(c.limits.EagerLimit.Get(), 4<<10)
	ringBytes := shmem.RingBytes(min(256<<10, 1<<20/env.Size()), maxPayload)
	return &btl.Module{
		Exclusivity: c.limits.Exclusivity.Get(),
		EagerLimit:  c.limits.EagerLimit.Get(),
		MaxPayload:  maxPayload,
		Memory:      &shared.heap,
		Reaches: func(peer int) bool {
			_, open := shared.ranks.Load(peer)
			return open && peer != env.Rank()
		},
		Connect: func(peer int) (btl.Endpoint, error) {
			other, _ := shared.ranks.Load(peer)
			return c.connect(other.(*component), make([]byte, ringBytes))
		},
	}, nil
}

func (c *component) connect(other *component, ring []byte) (btl.Endpoint, error) {
	endpoint, err := c.rings.AddWriter(ring, other.env.Wake)
	if err == nil {
		// A ring that suits its writer suits its reader.
		other.env.Go(func() { _ = other.rings.AddReader(c.env.Rank(), ring, c.env.Wake) })
	}
	return endpoint, err
}
