// Package sm serves an allocated window whose ranks are all on one node. Every access is a plain
// copy, and the locks lie in shared memory too, so nothing needs the target's help. The only
// messages are those that wake a rank which has gone to sleep on a lock.
package sm

import (
	"math"
	"sync"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/osc"
	"github.com/mica-mpi/mica/params"
)

func init() {
	osc.Register("sm", func() osc.Component { return new(component) })
}

type component struct {
	priority *params.Param[int]
	env      *framework.Env
	windows  sync.Map // from ID to *osc.Window
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.priority = r.Int(params.Spec{
		Name: "priority", Level: 9,
		Help: "Priority of the windows in shared memory; negative turns them off.",
	}, 80, math.MinInt, math.MaxInt)
}

func (c *component) Open(env *framework.Env) error {
	c.env = env
	env.HandleMessages(func(_ int, header [2]uint64, _ []byte) {
		if w, found := c.windows.Load(header[0]); found {
			w.(*osc.Window).Notify()
		}
	})
	return nil
}

func (c *component) Query(w *osc.Window) (*osc.Offer, error) {
	if !w.IsAllocated() {
		return &osc.Offer{Declined: "the memory is the application's own, which other ranks cannot map"}, nil
	}
	for rank := range w.Size() {
		switch {
		case !c.env.SameNode(w.WorldRank(rank)):
			return &osc.Offer{Declined: "the ranks are on several nodes"}, nil
		case !w.IsMapped(rank):
			return &osc.Offer{Declined: "the ranks cannot share memory"}, nil
		}
	}
	return &osc.Offer{Priority: c.priority.In(w.Params()), Enable: func() (*osc.Module, error) { return c.enable(w) }}, nil
}

func (c *component) enable(w *osc.Window) (*osc.Module, error) {
	words, err := w.Share(w.Size() * lockWords(w.Size()))
	if err != nil {
		return nil, err
	}
	l := &locks{window: w, env: c.env, words: words, gates: make([]sync.Mutex, w.Size())}
	c.windows.Store(w.ID(), w)
	return &osc.Module{
		Direct: func(int) bool { return true },
		Lock:   l.lock, Unlock: l.unlock, Describe: l.describe,
		Disable: func() { c.windows.Delete(w.ID()) },
	}, nil
}
