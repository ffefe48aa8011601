package comm

import (
	"math"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/progress"
)

// family ties a call to its parent and its children. All have the context and the
// sequence number of the first, so one notice abandons them on every rank. A child
// keeps its messages apart by a mask over their source and tag, a hash of what names
// it. Children may therefore start in any order.
type family struct {
	root, parent *Call
	mask         uint64 // 0 in the root
	// children counts the nonblocking children in progress.
	children atomic.Int32
	// privateWatches are those of modules' receives within a blocking child; guarded by the engine.
	privateWatches []*watch

	// These are the root's, and guarded by the engine.
	cause        error // why the family was abandoned
	runningMasks map[uint64]struct{}
}

func sourceMask(mask uint64) int32 { return int32(mask >> 32 & math.MaxInt32) }
func tagMask(mask uint64) int32    { return int32(mask & math.MaxInt32) }

// IsChild reports whether a component made the call as a part of another.
func (c *Call) IsChild() bool { return c.parent != nil }

// Child is a call that a component makes as a part of another.
type Child struct {
	Call opaque.Box[Call]

	subset *Subset // nil on the parent's communicator
	start  func() error
	done   func(error)

	registered           bool
	admitTask, enterTask progress.Task
}

// Init prepares a Child for any number of uses. start enters its nonblocking slot or
// starts its plan, and done follows each Start, inside the engine.
func (k *Child) Init(start func() error, done func(error)) {
	c := k.Call.Open()
	c.finished = k.finished
	k.start, k.done = start, done
	k.admitTask.Run, k.enterTask.Run = k.admitAndEnterLater, k.lockAndEnter
}

// Adopt makes k stand for a new child of parent, on a subset or, if that is nil, on the
// parent's communicator. slot and tag name it among the parent's children.
func (k *Child) Adopt(parent *Call, on *Subset, slot, tag uint64) error {
	c := k.Call.Open()
	c.Comm, c.root, c.parent, k.subset = parent.Comm, parent.root, parent, nil
	c.Begin(parent.Sequence, parent.Params)
	if on != nil {
		if on.Comm.Context != parent.Comm.Context || on.Comm.Engine != parent.Comm.Engine {
			return parent.misuse("ran a child on " + on.Comm.Name() + ", which is no part of it")
		}
		c.Comm, k.subset = on.Comm, on
	}
	c.mask = mix(mix(mix(parent.mask, c.Comm.identity), slot), tag)
	return nil
}

// Forget drops k's references, so that it can lie in a pool.
func (k *Child) Forget() {
	c := k.Call.Open()
	c.Comm, c.Params, c.root, c.parent, c.outcome, k.subset = nil, nil, nil, nil, nil, nil
}

// Start starts the child, or fails it if refusal is not nil. It may be called anywhere.
func (k *Child) Start(refusal error) {
	c := k.Call.Open()
	c.parent.children.Add(1)
	c.ExpectFinish()
	engine, starting := c.Comm.Engine, &c.Comm.starting
	switch {
	case refusal != nil:
		c.Finish(refusal)
	case !engine.TryEnter():
		engine.Submit(&k.admitTask)
	case k.subset != nil && !k.subset.ready.Load() || !starting.TryLock():
		k.admitAndEnterLater()
		engine.Leave()
	default:
		admitted := k.admit()
		if engine.Leave(); admitted {
			k.enter()
		}
		starting.Unlock()
	}
}

// admit registers the child, or else fails it. It runs inside the engine.
func (k *Child) admit() bool {
	c := k.Call.Open()
	root := c.root
	if root.cause != nil {
		c.Finish(root.cause)
		return false
	}
	if c.parent.ended || c.Sequence != root.Sequence {
		c.Finish(c.parent.misuse("started a child after its call had finished"))
		return false
	}
	if _, taken := root.runningMasks[c.mask]; taken {
		c.Finish(c.parent.misuse("ran two children of one operation and tag at once"))
		return false
	}
	if root.runningMasks == nil {
		root.runningMasks = map[uint64]struct{}{}
	}
	root.runningMasks[c.mask], k.registered = struct{}{}, true
	return true
}

// admitAndEnterLater runs inside the engine, where no slot may be entered.
func (k *Child) admitAndEnterLater() {
	switch c := k.Call.Open(); {
	case !k.admit():
	case k.subset == nil || k.subset.ready.Load():
		c.Comm.Engine.DeferOutside(&k.enterTask)
	default:
		k.subset.await(c, func(err error) {
			if err != nil {
				c.Finish(err)
			} else {
				c.Comm.Engine.DeferOutside(&k.enterTask)
			}
		})
	}
}

func (k *Child) lockAndEnter() {
	starting := &k.Call.Open().Comm.starting
	starting.Lock()
	defer starting.Unlock()
	k.enter()
}

func (k *Child) enter() {
	if err := k.start(); err != nil {
		k.Call.Open().Finish(err)
	}
}

func (k *Child) finished(err error) {
	c := k.Call.Open()
	if k.registered {
		k.registered = false
		delete(c.root.runningMasks, c.mask)
	}
	c.parent.children.Add(-1)
	c.parent.settle()
	k.done(err)
}

// Run calls slot, a blocking or persistent function, unless refusal is not nil. Call
// it outside the engine.
func (k *Child) Run(refusal error, slot func() error) error {
	c := k.Call.Open()
	err := refusal
	if err == nil && (c.parent.phase != running || c.parent.ended) {
		err = c.parent.misuse("waited for a child within a nonblocking call")
	}
	if err == nil && k.subset != nil {
		err = k.subset.wait(c)
	}
	if err == nil {
		err = c.alone(slot)
	}
	return c.Returned(err)
}

// alone calls slot, unless a child other than c's ancestors is in a slot of the same table.
func (c *Call) alone(slot func() error) error {
	outer := c.parent
	for outer != nil && (outer.Comm != c.Comm || outer != c.Comm.blockingChild.Load()) {
		outer = outer.parent
	}
	if !c.Comm.blockingChild.CompareAndSwap(outer, c) {
		return c.misuse("ran two blocking children at once")
	}
	defer c.leaveSlot(outer)
	return slot()
}

// leaveSlot parts c from any private receive that another goroutine began meanwhile.
func (c *Call) leaveSlot(outer *Call) {
	if c.Comm.blockingChild.Store(outer); c.Comm.privateReceives.Load() > 0 {
		c.Comm.Engine.Do(func() {
			for _, w := range c.privateWatches {
				w.stop()
			}
			c.privateWatches = nil
		})
	}
}
