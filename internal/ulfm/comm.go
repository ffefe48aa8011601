package ulfm

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/errs"
)

// ID names, throughout the job, something that can be revoked: a communicator, all
// that one call of a constructor makes, or one rank's membership.
type ID uint64

func hashID(a, b uint64) ID {
	return ID(xxhash.Sum64(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, a), b)))
}

// Comm is what one communicator knows of failures. Its peers are numbered as in
// comm.Comm: its own group, and then the remote one.
type Comm struct {
	layer         *Layer
	context       uint64
	id            ID
	rank          int
	local, remote []int32 // as world ranks
	hasOrigin     bool

	revocation              atomic.Pointer[error]
	agreements, constructed atomic.Uint64
	// wholeAt is a value of Layer.lossCount at which no member was lost.
	wholeAt atomic.Int32

	// Guarded by the engine.
	failed       []int // peers, in the order noticed
	lossesSeen   int   // how many of Layer.losses that covers
	acknowledged int
	onRevoke     []*func(cause error)
	onBreak      func(cause error)
}

// communicators finds a rank's Comms. The pointers are weak, since one that has been
// freed must be found for as long as a request refers to it.
type communicators struct {
	byContext map[uint64]weak.Pointer[Comm]
	byID      map[ID]weak.Pointer[Comm]
	pruneAt   int
	// revoked is kept for good, since a rank cannot tell when the others have all heard.
	revoked map[ID]bool
}

func (c *communicators) initCommunicators() {
	c.byContext, c.byID, c.revoked = map[uint64]weak.Pointer[Comm]{}, map[ID]weak.Pointer[Comm]{}, map[ID]bool{}
}

func (c *communicators) prune() {
	if len(c.byContext) < c.pruneAt {
		return
	}
	maps.DeleteFunc(c.byContext, func(_ uint64, p weak.Pointer[Comm]) bool { return p.Value() == nil })
	maps.DeleteFunc(c.byID, func(_ ID, p weak.Pointer[Comm]) bool { return p.Value() == nil })
	c.pruneAt = 2*len(c.byContext) + 64
}

// Open returns the Comm of a new communicator, which is revoked with any of origins.
// Call EndAssembly next. Without a layer it returns nil.
func (l *Layer) Open(context uint64, rank int, local, remote []int32, origins []ID) *Comm {
	if l == nil {
		return nil
	}
	c := &Comm{layer: l, context: context, rank: rank, local: local, remote: remote, hasOrigin: len(origins) > 0}
	// The disjoint communicators of one Split share a context.
	c.id = hashID(context, uint64(c.members()[0]))
	l.engine.Go(func() {
		l.prune()
		l.byContext[context] = weak.Make(c)
		for _, id := range origins {
			c.revokeBy(id)
		}
	})
	return c
}

// EndAssembly takes the outcome of the members' exchanges on a new communicator. c may be nil.
//
// Only now does a member's Revoke count, or it would fail the constructor of a slower one. If
// a death has failed them here, others may still have succeeded. They are told, so that their
// agreements do not wait for this rank.
func (c *Comm) EndAssembly(err error) {
	switch {
	case c == nil:
	case err == nil:
		c.layer.engine.Go(func() { c.revokeBy(c.id) })
	case c.hasOrigin && IsFailure(err):
		c.layer.Revoke(c.membership(c.local[c.rank]))
	}
}

// membership names one world rank's part in c.
func (c *Comm) membership(worldRank int32) ID { return hashID(^uint64(c.id), uint64(worldRank)) }

// absentMembers returns the members on which c's constructor has failed. c may be nil.
func (c *Comm) absentMembers() (absent []int32) {
	if c.Revocation() == nil { // as its origin then is
		return nil
	}
	for member, rank := range c.members() {
		if c.layer.revoked[c.membership(rank)] {
			absent = append(absent, int32(member))
		}
	}
	return absent
}

// members returns the world ranks of both groups, in an order that all of them share.
func (c *Comm) members() []int32 {
	switch {
	case len(c.remote) == 0:
		return c.local
	case c.remoteComesFirst():
		return slices.Concat(c.remote, c.local)
	}
	return slices.Concat(c.local, c.remote)
}

func (c *Comm) remoteComesFirst() bool { return len(c.remote) > 0 && c.remote[0] < c.local[0] }

// memberOf returns a peer's index in members.
func (c *Comm) memberOf(peer int) int32 {
	if c.remoteComesFirst() {
		peer = (peer + len(c.remote)) % (len(c.local) + len(c.remote))
	}
	return int32(peer)
}

// peerOf returns the peer that is a world rank, or -1.
func (c *Comm) peerOf(worldRank int32) int {
	if i := slices.Index(c.remote, worldRank); i >= 0 {
		return len(c.local) + i
	}
	return slices.Index(c.local, worldRank)
}

// Layer returns c's layer.
func (c *Comm) Layer() *Layer { return c.layer }

// updateFailed brings failed up to date.
func (c *Comm) updateFailed() {
	for _, lost := range c.layer.losses[c.lossesSeen:] {
		if peer := c.peerOf(lost.rank); peer >= 0 && lost.state >= silent && !slices.Contains(c.failed, peer) {
			c.failed = append(c.failed, peer)
		}
	}
	c.lossesSeen = len(c.layer.losses)
}

// Failed returns the peers that are known to be lost, in the order noticed.
func (c *Comm) Failed() (peers []int) {
	c.layer.engine.Do(func() {
		c.updateFailed()
		peers = slices.Clone(c.failed)
	})
	return peers
}

// HasFailed reports whether c is revoked or has lost a member. It is cheap if not.
func (c *Comm) HasFailed() bool {
	if count := c.layer.lossCount.Load(); count != c.wholeAt.Load() {
		if len(c.Failed()) > 0 {
			return true
		}
		c.wholeAt.Store(count)
	}
	return c.Revocation() != nil
}

// Acknowledge acknowledges the first n of Failed, and returns how many are.
func (c *Comm) Acknowledge(n int) (acknowledged int) {
	c.layer.engine.Do(func() {
		c.updateFailed()
		c.acknowledged = max(c.acknowledged, min(n, len(c.failed)))
		acknowledged = c.acknowledged
	})
	return acknowledged
}

// UnacknowledgedSender returns a lost peer that is not acknowledged and that a receive from
// any source might be waiting for, or -1. Call it inside the engine.
func (c *Comm) UnacknowledgedSender() int {
	c.updateFailed()
	for _, peer := range c.failed[c.acknowledged:] {
		if len(c.remote) == 0 || peer >= len(c.local) {
			return peer
		}
	}
	return -1
}

// Unacknowledged implements match.Survivor.
func (l *Layer) Unacknowledged(context uint64) error {
	if c := l.byContext[context].Value(); c != nil {
		if peer := c.UnacknowledgedSender(); peer >= 0 {
			return errs.New(errs.ErrProcFailed, "rank %d failed, and might have been the sender; call AckFailed to go on receiving from any source", peer)
		}
	}
	return nil
}

// OnDeath is peer.Layer.OnDeath for c's members.
func (c *Comm) OnDeath(notify func(worldRank int32, cause error)) (remove func()) {
	return c.layer.peers.OnDeath(func(rank int, cause error) {
		if c.peerOf(int32(rank)) >= 0 {
			notify(int32(rank), cause)
		}
	})
}

// OnBreak sets what is told, inside the engine, once no further collective call can
// succeed. Call it before the first.
func (c *Comm) OnBreak(f func(cause error)) { c.onBreak = f }

// Broken implements match.Survivor. The deaths go ahead of the matcher's notice, so that a
// call that it fails finds them in Failed.
func (l *Layer) Broken(context uint64, cause error) {
	c := l.byContext[context].Value()
	if c == nil {
		return
	}
	c.onBreak(cause)
	for _, r := range l.reports {
		l.actOnLosses(r)
	}
	known := news{losses: l.knownLosses()}
	for _, rank := range c.members() {
		if l.peers.IsConnected(int(rank)) {
			l.tell(int(rank), known)
		}
	}
}
