package comm

import (
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/ulfm"
)

// TrackFailures gives a new communicator of the application's its record of failures.
func (c *Comm) TrackFailures(failures *ulfm.Comm) {
	if c.Failures = failures; failures != nil {
		failures.OnBreak(c.refuseCollectives)
	}
}

// refuseCollectives makes every later collective call fail with cause. It uses lateMisuse,
// which each call looks at anyway.
func (c *Comm) refuseCollectives(cause error) {
	c.broken.Store(&cause)
	c.lateMisuse.Store(&cause)
}

// Spin is progress.Engine.Spin, which a failure of c cuts short.
func (c *Comm) Spin(word *atomic.Uint64, want uint64) bool {
	if c.Failures == nil {
		return c.Engine.SpinUnless(word, want, nil)
	}
	return c.Engine.SpinUnless(word, want, c.Failures.HasFailed)
}

// ObserveFailures has died and revoked called inside the engine until c's modules are
// disabled, as coll.FailureObserver describes. Only the goroutine that assembles the table
// calls it.
func (c *Comm) ObserveFailures(died func(peer int, cause error), revoked func(cause error)) {
	c.OnDisable(c.Failures.OnDeath(func(worldRank int32, cause error) {
		peer := slices.Index(c.Local, worldRank)
		if i := slices.Index(c.Remote, worldRank); i >= 0 {
			peer = len(c.Local) + i
		}
		died(peer, cause)
	}))
	c.Engine.Do(func() { c.OnDisable(c.Failures.OnRevoke(revoked)) })
}
