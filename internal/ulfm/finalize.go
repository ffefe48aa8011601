package ulfm

import (
	"github.com/mica-mpi/mica/internal/consensus"
	"github.com/mica-mpi/mica/internal/progress"
)

// Finalize returns once every living rank has called it. Other ranks may then still be
// waiting. To them this rank's end is one more death, which the agreement outlives.
func (l *Layer) Finalize(world *Comm) (err error) {
	var over progress.Event
	a := &agreement{layer: l, members: world.local, self: int32(world.rank)}
	a.done = func(_ *consensus.Value, cause error) {
		if err = cause; err == nil {
			l.leave()
		}
		l.engine.Complete(&over)
	}
	l.engine.Go(func() {
		l.final = a
		a.start(consensus.Value{})
	})
	l.engine.Await(&over)
	return err
}

// leave tells the connected ranks that Finalize is over, so that they need not find out by
// way of this rank's end.
func (l *Layer) leave() {
	l.peers.BeginClosing()
	for rank := range l.config.Size {
		if rank != l.config.Rank && l.peers.IsConnected(rank) {
			l.messenger.Send(rank, [2]uint64{finalizedMessage}, nil, nil)
		}
	}
}

func (l *Layer) onFinalized() {
	if l.final != nil {
		l.final.end(nil, nil)
	}
}

// HoldsAgreements reports whether another rank may yet need this one for an agreement other
// than Finalize's. Call it inside the engine.
func (l *Layer) HoldsAgreements() bool {
	for _, a := range l.running {
		if a != l.final {
			return true
		}
	}
	return false
}
