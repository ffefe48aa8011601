package algorithm

import (
	"fmt"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// Definition describes a component's own algorithm. Its functions may be called
// from any goroutine, and their results depend on their arguments alone.
type Definition struct {
	// Name labels metrics and errors, unless a [Choice] gives another.
	Name string
	// Inter makes it serve intercommunicators instead of intracommunicators.
	Inter bool
	// Uses is the fields of [Tuning] that it reads. The others arrive as zero.
	Uses Field
	// Unmet, if not nil, is as [Algorithm.Unmet].
	Unmet func(shape schedule.Scalars, tuning Tuning) string
	// Build adds the steps of rank shape.Rank to b.
	Build func(b *schedule.Builder, shape Shape, tuning Tuning)
}

// New returns an algorithm that a [Chooser] may pick like those of this package,
// and that so gets their cache, their three forms and a name in reports. Under a
// [Server], a Build that panics or reaches outside the call's buffers fails the
// call with errs.ErrArg.
func New(d Definition) *Algorithm {
	a := &Algorithm{name: d.Name, uses: d.Uses, custom: &d}
	if d.Inter {
		a.needs = intercommunicator
	}
	a.build = func(p *plan) { d.Build(&p.Builder, p.Shape, p.tuning) }
	return a
}

// build returns the chosen algorithm's schedule for a call.
func (c Choice) build(a *coll.Args, shape Shape) (s *schedule.Schedule, err error) {
	if c.Algorithm == nil {
		return nil, errs.New(errs.ErrArg, "a component chose no algorithm for %v", a.Operation)
	}
	if reason := c.Algorithm.Unmet(shape, c.Tuning); reason != "" {
		return nil, errs.New(errs.ErrArg, "a component chose algorithm %v for %v, but it %s", c.Algorithm, a.Operation, reason)
	}
	if c.Algorithm.custom == nil {
		return c.Algorithm.Build(shape, c.Tuning), nil
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = errs.New(errs.ErrArg, "algorithm %v is faulty: %v", c.Algorithm, fault)
		}
	}()
	s = c.Algorithm.Build(shape, c.Tuning)
	for id := range schedule.StepID(s.Len()) {
		step := s.Step(id)
		for _, r := range [...]ref{step.Dst, step.Src, step.Right} {
			if !holds(a, s, r) {
				panic(fmt.Sprintf("step %d names %+v, which lies outside the call's memory", id, r))
			}
		}
	}
	return s, nil
}

// holds reports whether r lies within a's buffers or s's scratch.
func holds(a *coll.Args, s *schedule.Schedule, r ref) bool {
	var bytes int
	var blocks []datatype.Buffer
	switch r.Area {
	case schedule.Input:
		bytes, blocks = a.Send.Len(), a.SendBlocks
	case schedule.Output:
		bytes, blocks = a.Recv.Len(), a.RecvBlocks
	case schedule.Scratch:
		bytes = s.ScratchBytes()
	}
	switch {
	case r.Bytes == 0:
		return true
	case min(r.Block, r.Offset, r.Bytes) < 0:
		return false
	case len(blocks) > 0:
		return r.Block < len(blocks) && r.Offset+r.Bytes <= blocks[r.Block].Len()
	}
	return (r.Block+1)*r.Bytes+r.Offset <= bytes
}
