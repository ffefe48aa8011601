// Package pt2pt serves any window with messages, over whichever btl reaches the target. The
// target's progress engine applies them, with no call from its application.
//
// An origin queues its accesses for each target, and sends them in batches: when one is full, or
// at a flush. Each batch gets one reply, which carries what was fetched. The queue and the batches
// without a reply are both bounded, and so a flood waits at its origin. A target's engine also
// keeps its lock, for near origins as for far ones.
package pt2pt

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/params"
)

func init() {
	osc.Register("pt2pt", func() osc.Component { return new(component) })
}

type component struct {
	priority, batchBytes, maxBatches *params.Param[int]
	env                              *framework.Env

	// Guarded by the engine.
	windows    map[uint64]*window
	revoked    map[uint64]bool // windows, kept until Finalize as their revocations are
	buffers    []*buffer
	operations []osc.Operation // of the batch being served
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.priority = r.Int(params.Spec{
		Name: "priority", Level: 9,
		Help: "Priority of the windows that are served by messages; negative turns them off.",
	}, 10, math.MinInt, math.MaxInt)
	c.batchBytes = r.Size(params.Spec{
		Name: "batch_size", Level: 5,
		Help: "Most bytes in one message of accesses. Smaller accesses are gathered until a flush, and larger ones are cut.",
	}, 32<<10, 4*recordBytes, 1<<20)
	c.maxBatches = r.Int(params.Spec{
		Name: "max_batches", Level: 5,
		Help: "Most messages of accesses that may be on their way to one target of a window.",
	}, 32, 1, 4096)
}

func (c *component) Open(env *framework.Env) error {
	c.env, c.windows, c.revoked = env, map[uint64]*window{}, map[uint64]bool{}
	env.HandleMessages(c.receive)
	return nil
}

func (c *component) Query(w *osc.Window) (*osc.Offer, error) {
	return &osc.Offer{Priority: c.priority.In(w.Params()), Enable: func() (*osc.Module, error) { return c.enable(w), nil }}, nil
}

// window is one rank's side of a window, as an origin and as a target.
type window struct {
	*osc.Window
	component              *component
	batchBytes, maxBatches int
	links                  []atomic.Pointer[link] // by target; made at first use

	// Guarded by the engine.
	lock     lockQueue
	deferred []deferredBatch
	retrying bool
}

func (c *component) enable(view *osc.Window) *osc.Module {
	w := &window{
		Window: view, component: c, links: make([]atomic.Pointer[link], view.Size()),
		batchBytes: c.batchBytes.In(view.Params()), maxBatches: c.maxBatches.In(view.Params()),
	}
	// On one node, messages are what this component was chosen for.
	spansNodes := false
	for rank := range w.Size() {
		spansNodes = spansNodes || !c.env.SameNode(w.WorldRank(rank))
	}
	c.env.Go(func() { c.windows[w.ID()] = w })
	return &osc.Module{
		Direct: func(target int) bool { return target == w.Rank() || spansNodes && w.IsMapped(target) },
		Start:  func(target int, a osc.Access) error { return w.link(target).start(&a) },
		Flush:  func(target int, done func(error)) { w.link(target).flush(done) },
		Lock:   func(target int, exclusive bool) error { return w.link(target).lock(exclusive) },
		Unlock: func(target int, exclusive bool) { w.link(target).unlock(exclusive) },
		Fail:   w.fail, Describe: w.describe,
		Disable: func() { delete(c.windows, w.ID()) },
	}
}

func (w *window) link(target int) *link {
	if w.links[target].Load() == nil {
		w.links[target].CompareAndSwap(nil, newLink(w, target))
	}
	return w.links[target].Load()
}

func (w *window) fail(rank int) {
	if errors.Is(w.Err(w.Rank()), errs.ErrRevoked) {
		w.component.revoked[w.ID()] = true
	}
	if l := w.links[rank].Load(); l != nil {
		l.advance()
	}
	w.serveDeferred()
	w.grantLocks()
}

func (w *window) describe() (lines []string) {
	for target := range w.links {
		if l := w.links[target].Load(); l != nil {
			lines = append(lines, l.describe()...)
		}
	}
	return append(lines, w.lock.describe()...)
}
