package peer

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/progress"
)

type failures struct {
	noticed   []failure // in order
	listeners []*listener
	removed   int // how many listeners have been, since they were last dropped
}

type failure struct {
	rank  int
	cause error
}

type listener struct {
	notify   func(rank int, cause error)
	notified int // how many of failures.noticed
	removed  atomic.Bool
}

// Fail records that a peer is dead or, if cause matches errs.ErrArg, that a limit or
// setting has cut it off.
func (r *Receiver) Fail(rank int, cause error) {
	l := r.layer
	if uint(rank) >= uint(len(l.peers)) || l.closing || l.stopped != nil {
		return
	}
	err := errs.New(errs.ErrProcFailed, "rank %d failed (%s: %w)", rank, r.transport.Name, cause)
	if errors.Is(cause, errs.ErrArg) {
		err = errs.New(errs.ErrArg, "cannot reach rank %d (%s: %w)", rank, r.transport.Name, cause)
	}
	switch p := l.peers[rank]; {
	case p == nil:
		l.failUnconnected(rank, err)
	case p.Failure == nil:
		l.fail(p, err)
	default:
		l.dropBacklog(p) // an expulsion that can no longer be sent
	}
}

func (l *Layer) failUnconnected(rank int, err error) *Peer {
	p := &Peer{Rank: int32(rank), Failure: err}
	l.peers[rank] = p
	l.notifyAdded(p)
	l.fail(p, err)
	return p
}

func (l *Layer) fail(p *Peer, err error) {
	p.Failure = err
	if errors.Is(err, errs.ErrProcFailed) {
		l.config.Lost(int(p.Rank))
	}
	l.failures.noticed = append(l.failures.noticed, failure{int(p.Rank), err})
	// Deferred, since a listener may use what is in the middle of connecting.
	l.engine.Defer(&progress.Task{Run: l.failures.notifyListeners})
	delete(l.messages.partial, p.Rank)
	l.dropBacklog(p)
	for _, o := range l.observers {
		o.Failed(p)
	}
}

// OnDeath has notify called inside the engine for every death that this rank has noticed
// or notices, in order, until remove is called. Both may be called from anywhere.
func (l *Layer) OnDeath(notify func(rank int, cause error)) (remove func()) {
	return l.OnFailure(func(rank int, cause error) {
		if errors.Is(cause, errs.ErrProcFailed) {
			notify(rank, cause)
		}
	})
}

// OnFailure is OnDeath, also for a living peer that a limit or setting has cut off.
func (l *Layer) OnFailure(notify func(rank int, cause error)) (remove func()) {
	f, added := &l.failures, &listener{notify: notify}
	l.engine.Go(func() {
		f.listeners = append(f.listeners, added)
		f.notify(added)
	})
	return func() {
		if !added.removed.Swap(true) {
			l.engine.Go(func() { f.drop(added) })
		}
	}
}

// drop lets go of a removed listener. The list is compacted once half of it is removed.
func (f *failures) drop(removed *listener) {
	removed.notify = nil
	if f.removed++; f.removed > len(f.listeners)/2 {
		f.listeners, f.removed = slices.DeleteFunc(f.listeners, func(x *listener) bool { return x.removed.Load() }), 0
	}
}

func (f *failures) notifyListeners() {
	for _, to := range f.listeners {
		f.notify(to)
	}
}

func (f *failures) notify(to *listener) {
	for ; to.notified < len(f.noticed) && !to.removed.Load(); to.notified++ {
		to.notify(f.noticed[to.notified].rank, f.noticed[to.notified].cause)
	}
}
