package comm

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// watch lets a call that waits for a peer in some other way than by its own messages
// learn that the peer has abandoned it. It is a receive that nothing matches. A peer
// that has died, finalized or freed the communicator is left for that other wait to
// find, since it may have done its part.
type watch struct {
	record  request.Record
	outcome request.Outcome
	task    progress.Task
	matcher *match.Matcher
	stopped bool
}

// watch calls failed if this rank or a world rank abandons the call, or if a rank is in
// another call. It, stop and failed all run inside the engine.
func (c *Call) watch(worldRank int32, failed func(error)) *watch {
	w := &watch{matcher: c.Comm.Matcher}
	w.record.Outcome = &w.outcome
	w.task.Run = func() {
		if err := w.record.Err; !w.stopped && (c.root.cause != nil || match.IsAbandonedByPeer(err) || match.IsOtherCall(err) || errors.Is(err, errs.ErrRevoked)) {
			failed(c.fail(err))
		}
	}
	if c.root.cause != nil {
		c.Comm.Engine.Defer(&w.task)
		return w
	}
	p := match.Post{Kind: match.Recv, Peer: worldRank, Signature: c.expected, Then: &w.task}
	unused := mix(c.mask, math.MaxUint32)
	p.Context, p.Call, p.Source, p.Tag = c.Comm.Context, c.Sequence, worldRank^sourceMask(unused), tagMask(unused)
	w.matcher.StartInside(&w.record, &p)
	return w
}

func (w *watch) stop() {
	w.stopped = true
	w.matcher.CancelInside(&w.record)
}

// exchangeWithinChild does a module's private receive, and its send if there is one,
// while it serves a child. The peer's call may have failed before it reached that child.
func (c *Call) exchangeWithinChild(send, recv match.Post, sends bool) error {
	engine, matcher := c.Comm.Engine, c.Comm.Matcher
	sent, received := &request.Record{Outcome: new(request.Outcome)}, &request.Record{Outcome: new(request.Outcome)}
	var child *Call
	var w *watch
	var cause error
	c.Comm.privateReceives.Add(1)
	defer c.Comm.privateReceives.Add(-1)
	engine.Go(func() {
		if sends {
			matcher.StartInside(sent, &send)
		}
		matcher.StartInside(received, &recv)
		if child = c.Comm.blockingChild.Load(); child != nil {
			w = child.watch(recv.Peer, func(err error) {
				cause = err
				matcher.CancelInside(received)
			})
			child.privateWatches = append(child.privateWatches, w)
		}
	})
	engine.Await(&received.Event)
	engine.Do(func() {
		if w != nil && !w.stopped {
			w.stop()
			child.privateWatches = slices.DeleteFunc(child.privateWatches, func(other *watch) bool { return other == w })
		}
		if received.Err != nil && sends {
			matcher.CancelInside(sent)
		}
	})
	if sends {
		engine.Await(&sent.Event)
	}
	if errors.Is(received.Err, request.ErrCancelled) {
		return cause // the private call itself is sound
	}
	err := cmp.Or(received.Err, sent.Err)
	if err != nil {
		c.abandonFromOutside(err)
	}
	return err
}
