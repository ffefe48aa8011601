package comm

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/guard"
	"github.com/mica-mpi/mica/internal/progress"
)

// Subcomm is a subset with its table, which is set once it is assembled.
type Subcomm[T any] struct {
	Subset
	Table T
}

// Subcomm returns the communicator of some peers. Its messages have the parent's
// context, so it takes no agreement to make, and a failure in it is the parent's.
func (v *View[T]) Subcomm(members []int) (*Subcomm[T], error) {
	identity := v.identityWith(uint64(len(members)))
	for _, peer := range members {
		identity = mix(identity, uint64(peer))
	}
	s, isNew, err := v.findOrMake(identity, members)
	if isNew {
		// Not under mu, since entering the engine may run callbacks that come here.
		v.Engine.Go(func() { v.subsets = append(v.subsets, &s.Subset) })
	}
	return s, err
}

// Assembled returns the table of some peers, once they have all asked for it. Call it
// outside the engine.
func (v *View[T]) Assembled(members []int) (table T, err error) {
	s, err := v.Subcomm(members)
	if err == nil {
		err = s.wait(v.NewModuleCall().Open())
	}
	if err != nil {
		return table, err
	}
	return s.Table, nil
}

func (v *View[T]) findOrMake(identity uint64, members []int) (s *Subcomm[T], isNew bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if s = v.made[identity]; s != nil {
		return s, false, nil
	}
	layout, err := v.layoutOf(members)
	if err != nil {
		return nil, false, err
	}
	s = new(Subcomm[T])
	s.Comm = New(v.Services, layout, fmt.Sprintf("%s/%s-%d", v.Name(), v.Component, len(v.made)))
	s.Comm.identity, s.Comm.assembly, s.owner = identity, &s.assembly, v.Comm
	if v.assembly != nil {
		s.owner = v.assembly.owner
	}
	s.assemble = func() (err error) {
		s.Table, err = v.Assemble(s.Comm, v.Component)
		return err
	}
	if v.made == nil {
		v.made = map[uint64]*Subcomm[T]{}
	}
	v.made[identity] = s
	return s, true, nil
}

func (c *Comm) layoutOf(members []int) (Layout, error) {
	layout := Layout{Context: c.Context, Rank: slices.Index(members, c.Rank), Local: make([]int32, len(members)), Params: c.Params}
	listed := make([]bool, len(c.Local)+len(c.Remote))
	for i, peer := range members {
		if uint(peer) >= uint(len(listed)) || listed[peer] {
			return Layout{}, errs.New(errs.ErrRank, "member %d of a sub-communicator of %s is listed twice, or is outside [0, %d)", peer, c.Name(), len(listed))
		}
		listed[peer], layout.Local[i] = true, c.WorldRank(peer)
	}
	if layout.Rank < 0 {
		return Layout{}, errs.New(errs.ErrRank, "rank %d of %s makes a sub-communicator that it is not in", c.Rank, c.Name())
	}
	return layout, nil
}

// Subset is a communicator that a module has made of some of its own's members.
// Its table is assembled by a goroutine, when a call first needs it. The assembly
// belongs to no call: if that one fails, it goes on and serves the next.
type Subset struct {
	Comm     *Comm
	assemble func() error

	// ready is whether the table can be used.
	ready atomic.Bool

	// Guarded by the engine.
	assembly
	disabled bool
	err      error
	waiting  []*tableWait
}

// assembly is the making of a subset's table. A member whose call has failed may never
// join it, so it can be given up.
type assembly struct {
	owner       *Comm // the application's communicator, whose context it uses
	begun, over bool
	calls       []*Call
	givenUp     error
}

// add notes a private call of the subset.
func (a *assembly) add(call *Call) {
	switch {
	case a.over:
	case a.givenUp != nil:
		call.Abandon(a.givenUp)
	default:
		a.calls = append(a.calls, call)
	}
}

func (a *assembly) giveUp(cause error) {
	a.givenUp = cause
	for _, call := range a.calls {
		call.Abandon(cause)
	}
}

// tableWait is a call that waits for the assembly.
type tableWait struct {
	watches []*watch
	ready   func(error) // nil once it has been called
}

// await calls ready, inside the engine, once the table is assembled or the call has
// failed. Call it inside the engine.
func (s *Subset) await(call *Call, ready func(error)) {
	switch {
	case s.disabled || s.over:
		ready(s.whyUnusable())
		return
	case !s.begun:
		s.begin()
	}
	// A member whose call has failed may never join the assembly. Its neighbors in
	// Combine's tree hear of the failure, and theirs of their failure in turn.
	w := &tableWait{ready: ready}
	for _, peer := range treeNeighbors(s.Comm.Rank, len(s.Comm.Local)) {
		w.watches = append(w.watches, call.watch(s.Comm.Local[peer], w.end))
	}
	s.waiting = append(s.waiting, w)
}

// wait is await for a caller outside the engine.
func (s *Subset) wait(call *Call) error {
	if s.ready.Load() {
		return nil
	}
	var outcome error
	var over progress.Event
	engine := s.Comm.Engine
	engine.Go(func() {
		s.await(call, func(err error) {
			outcome = err
			engine.Complete(&over)
		})
	})
	engine.Await(&over)
	return outcome
}

func (s *Subset) whyUnusable() error {
	if s.disabled {
		return errs.New(errs.ErrComm, "sub-communicator %s is used after its module was disabled", s.Comm.Name())
	}
	return s.err
}

func (s *Subset) begin() {
	s.begun = true
	s.owner.assemblies++
	s.Comm.Assembling.Add(1)
	go func() {
		err := guard.Call(s.assemble)
		s.Comm.Engine.Go(func() {
			s.over, s.err, s.calls = true, err, nil
			if s.ready.Store(err == nil && !s.disabled); s.disabled {
				s.Comm.disableInside()
			}
			for _, w := range s.waiting {
				w.end(s.whyUnusable())
			}
			s.waiting = nil
			s.owner.assemblies--
			s.owner.releaseIfIdle()
			s.Comm.Assembling.Add(-1)
		})
	}()
}

func (w *tableWait) end(err error) {
	if ready := w.ready; ready != nil {
		w.ready = nil
		for _, watch := range w.watches {
			watch.stop()
		}
		ready(err)
	}
}

// disable runs inside the engine, when the parent's modules have been disabled.
func (s *Subset) disable() {
	s.ready.Store(false)
	if s.disabled = true; s.over {
		s.Comm.disableInside()
	} else {
		s.giveUp(errs.New(errs.ErrComm, "%s was freed before the table of %s was assembled", s.owner.Name(), s.Comm.Name()))
	}
}

// mix hashes two words, alike in every process.
func mix(hash, word uint64) uint64 {
	hash = (hash ^ (word + 1)) * hashMultiplier
	hash = (hash ^ hash>>32) * 0xbf58476d1ce4e5b9
	return hash ^ hash>>29
}
