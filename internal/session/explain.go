package session

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/mca"
)

// DryRun runs a job of goroutines whose components take the ranks for processes,
// on the nodes of the options, and so choose as they would under a launcher. It serves
// no metrics, and prints no counters or parameters.
func DryRun(size int, options Options, body func(*Session) error) error {
	options.dryRun = true
	return RunGoroutines(size, options, body)
}

// route is mca.Explanation's Route, for the first rank of c.
func (s *Session) route(c *comm.Comm) string {
	for _, peer := range slices.Backward(c.Local) {
		if !s.Job.SameNode(int(peer)) {
			return s.Transport(int(peer))
		}
	}
	return s.Transport(int(c.Local[len(c.Local)-1]))
}

func explainCollectives(s *Session, bytes int) (mca.Explanation, error) {
	e := explainTable(s.World, bytes)
	levels, err := s.World.Levels(s.Framework(collFramework))
	for _, l := range levels {
		level := mca.Level{Component: l.Component, Name: l.Name, Ranks: len(l.Comm.Local), Explanation: explainTable(l.Table, bytes)}
		level.Route = s.route(l.Comm)
		e.Levels = append(e.Levels, level)
	}
	return e, err
}

func explainTable(t *dispatch.Table, bytes int) mca.Explanation {
	e := mca.Explain(t.Verdicts)
	for _, form := range dispatch.Forms {
		for op := range coll.Operations() {
			e.Slots = append(e.Slots, mca.Slot{
				Name: op.Slot(form), Component: t.Provider(op, form),
				Algorithm: t.Algorithm(op, form, bytes), FilledBy: t.FilledBy(op, form),
			})
		}
	}
	return e
}
