//go:build linux

package sm_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/shmem"
	"github.com/mica-mpi/mica/mpi"
)

// declaring is a third party's btl for goroutine ranks, with the given traits.
type declaring struct {
	traits btl.Traits
	env    *framework.Env
	rings  *shmem.Rings
}

func (d *declaring) Init(env *framework.Env, r btl.Receiver) (*btl.Module, error) {
	ranks := framework.Shared[sync.Map](env)
	d.env, d.rings = env, shmem.NewRings(env, r)
	ranks.Store(env.Rank(), d)
	return &btl.Module{
		Exclusivity: 1 << 20, MaxPayload: 1024, EagerLimit: 1024, Traits: d.traits,
		Reaches: func(peer int) bool { return peer != env.Rank() },
		Connect: func(peer int) (btl.Endpoint, error) {
			found, _ := ranks.Load(peer)
			other, ring := found.(*declaring), make([]byte, shmem.RingBytes(0, 1024))
			other.env.Go(func() { _ = other.rings.AddReader(env.Rank(), ring, env.Wake) })
			return d.rings.AddWriter(ring, other.env.Wake)
		},
	}, nil
}

func TestServesAnyBtlThatDeclaresSharedMemory(t *testing.T) {
	for want, traits := range map[string]btl.Traits{"sm": {SharedMemory: true}, "tuned": {}} {
		err := mpi.Run(3, func(c *mpi.Comm) error {
			sum, err := mpi.AllreduceValue(c, c.Rank()+1, mpi.Sum)
			if provider := c.Provider("allreduce"); err != nil || sum != 6 || provider != want {
				return fmt.Errorf("%s gave %d, %w; want 6 from %s", provider, sum, err, want)
			}
			return nil
		}, mpi.WithComponents(btl.New("other", func() btl.Component { return &declaring{traits: traits} })))
		if err != nil {
			t.Errorf("%+v: %v", traits, err)
		}
	}
}

// query is a coll component that only looks.
type query func(*coll.Comm)

func (q query) Query(c *coll.Comm) (*coll.Module, error) {
	q(c)
	return &coll.Module{Declined: "it only looks"}, nil
}

func TestTraitsFollowTheParametersOfShm(t *testing.T) {
	for _, tc := range []struct {
		name, value string
		want        btl.Traits
	}{
		{"btl_shm_single_copy_mechanism", "cma", btl.Traits{SharedMemory: true, SingleCopy: true, HugePages: true}},
		{"btl_shm_single_copy_mechanism", "none", btl.Traits{SharedMemory: true}},
		{"btl_vader_single_copy_mechanism", "emulated", btl.Traits{SharedMemory: true}},
		{"btl_shm_single_copy_huge_pages", "0", btl.Traits{SharedMemory: true, SingleCopy: true}},
	} {
		look := query(func(c *coll.Comm) {
			for peer := -1; peer <= c.Size(); peer++ {
				var want btl.Traits
				if peer == 1-c.Rank() && c.Size() == 2 {
					want = tc.want
				}
				if got := c.TransportTraits(peer); got != want {
					t.Errorf("%s=%s: rank %d sees %+v for peer %d, want %+v", tc.name, tc.value, c.Rank(), got, peer, want)
				}
			}
		})
		err := mpi.Run(2, (*mpi.Comm).Barrier, overShm, mpi.WithParam(tc.name, tc.value),
			mpi.WithComponents(coll.New("look", func() coll.Component { return look })))
		if err != nil {
			t.Error(err)
		}
	}
}
