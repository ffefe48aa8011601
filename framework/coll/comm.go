package coll

import (
	"log/slog"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/params"
)

// Comm is a communicator as a component sees it. Its peers are numbered from 0:
// first the ranks of its own group, then, on an intercommunicator, those of the
// remote group.
type Comm opaque.Box[comm.View[Table]]

func (c *Comm) open() *comm.View[Table] { return (*opaque.Box[comm.View[Table]])(c).Open() }

// Rank returns this rank's number in its own group.
func (c *Comm) Rank() int { return c.open().Rank }

// Size returns the size of this rank's own group.
func (c *Comm) Size() int { return len(c.open().Local) }

// RemoteSize returns the size of the remote group, or 0 on an intracommunicator.
func (c *Comm) RemoteSize() int { return len(c.open().Remote) }

// IsInter reports whether c is an intercommunicator.
func (c *Comm) IsInter() bool { return c.RemoteSize() > 0 }

// Name returns the communicator's name, for logs.
func (c *Comm) Name() string { return c.open().Name() }

// WorldRank returns a peer's rank in the world communicator, or -1 if there is no
// such peer.
func (c *Comm) WorldRank(peer int) int { return int(c.open().WorldRank(peer)) }

// Transport returns the name of the btl that reaches peer, or "" if none does or
// there is no such peer. Call it outside the engine.
func (c *Comm) Transport(peer int) string {
	if rank := c.WorldRank(peer); rank >= 0 {
		return c.open().Transport(rank)
	}
	return ""
}

// TransportTraits returns what that btl declares, or the zero Traits where
// Transport returns "". Call it outside the engine.
func (c *Comm) TransportTraits(peer int) btl.Traits {
	if rank := c.WorldRank(peer); rank >= 0 {
		return c.open().TransportTraits(rank)
	}
	return btl.Traits{}
}

// Neighbors returns the ranks that this one receives from and sends to in a
// neighbor operation, in block order, with ProcNull where a grid has an edge.
// On a grid, block s lands in the neighbor's block s^1. The slices are read-only,
// and nil without a topology.
func (c *Comm) Neighbors() (sources, destinations []int, grid bool) {
	t := &c.open().Topology
	return t.Sources, t.Destinations, t.Grid
}

// Params returns the parameters as they were when the communicator was created,
// with its Info laid over them.
func (c *Comm) Params() *params.Values { return c.open().Params }

// Logger returns the coll framework's logger.
func (c *Comm) Logger() *slog.Logger { return c.open().Logger }

// NewCall returns a call of the module's own, whose messages mix with no
// others. A module's nth on one rank meets its nth on the others, so make them in Enable,
// or in one order within the slots. It stays usable until Disable, and needs no Finish.
func (c *Comm) NewCall() *Call { return (*Call)(c.open().NewModuleCall()) }

// Spin drives progress until word, which a peer writes through shared memory, is
// at least want. It reports false when waiting longer would waste the core, as after a
// death or a revocation: then ask the peer for a message, and wait for that.
// Call it outside the engine.
func (c *Comm) Spin(word *atomic.Uint64, want uint64) bool {
	return c.open().Spin(word, want)
}
