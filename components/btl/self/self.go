// Package self is the btl from a rank to itself.
package self

import (
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/params"
)

func init() {
	btl.Register("self", func() btl.Component { return new(component) })
}

type component struct{ limits btl.Limits }

func (*component) Naming() framework.Naming { return framework.Naming{Always: true} }

func (c *component) RegisterParams(r *params.Registrar) {
	c.limits = btl.RegisterLimits(r, 65536, 16<<10)
}

func (c *component) Init(env *framework.Env, receiver btl.Receiver) (*btl.Module, error) {
	maxPayload := max(c.limits.EagerLimit.Get(), 16<<10)
	return &btl.Module{
		Exclusivity: c.limits.Exclusivity.Get(),
		EagerLimit:  c.limits.EagerLimit.Get(),
		MaxPayload:  maxPayload,
		Memory:      new(shmem.Heap),
		Reaches:     func(peer int) bool { return peer == env.Rank() },
		Connect: func(peer int) (btl.Endpoint, error) {
			rings, ring := shmem.NewRings(env, receiver), make([]byte, shmem.RingBytes(0, maxPayload))
			if err := rings.AddReader(peer, ring, env.Wake); err != nil {
				return nil, err
			}
			return rings.AddWriter(ring, env.Wake)
		},
	}, nil
}
