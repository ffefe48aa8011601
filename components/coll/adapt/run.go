package adapt

import (
	"context"
	"log/slog"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/tree"
)

// run is one call in progress. After the module has set its arguments, it is
// touched only inside the engine.
type run struct {
	*module
	enter func() // begin, bound once so that a call allocates nothing

	args  *coll.Args
	flow  *flowSettings
	shape shape
	cut   cut

	segments    int
	synchronous bool
	child       bool   // of another component's call
	links       []link // the children, then the parent if there is one
	children    []link
	parent      *link // nil on the root

	inFlight, unfinishedLinks int
	stored                    int // segments of a reduction that the root has finished
	err                       error

	inActive, inStalled place

	mostInFlight, stalls int // for the log
}

func (r *run) begin() {
	r.args.Hold()
	if r.resources == nil {
		r.setUp()
	}
	r.segments, r.stored, r.mostInFlight, r.stalls = r.cut.segments(), 0, 0, 0
	r.synchronous, r.child = r.flow.synchronous.In(r.args.Params), r.args.IsChild()
	r.connect(r.node(r.shape, r.args.Root))
	if !r.child {
		r.resources.active.push(&r.inActive)
	}
	if r.reduces() {
		r.beginReduce()
	}
	r.retry()
	r.settle()
}

func (r *run) reduces() bool { return r.args.Operation == coll.Reduce }

// connect makes the links. A broadcast serves its deepest subtree first; a
// reduction combines it last, since it answers last.
func (r *run) connect(node tree.Node) {
	children := len(node.Children)
	if cap(r.links) <= children {
		r.links = make([]link, children+1)
	}
	r.links = r.links[:0]
	for i, child := range node.Children {
		if r.reduces() {
			child = node.Children[children-1-i]
		}
		r.addLink(child, !r.reduces())
	}
	r.children, r.parent = r.links, nil
	if node.Parent != tree.None {
		r.parent = r.addLink(node.Parent, r.reduces())
	}
	r.unfinishedLinks = len(r.links)
}

// addLink reuses a link, with the memory of its queues.
func (r *run) addLink(peer int, sends bool) *link {
	index := len(r.links)
	r.links = r.links[:index+1]
	l := &r.links[index]
	l.run, l.index, l.peer, l.sends, l.posted, l.retired = r, index, peer, sends, 0, 0
	l.window = r.flow.maxRecvs.In(r.args.Params)
	if sends {
		l.window = r.flow.maxSends.In(r.args.Params)
	}
	return l
}

// advance does all that an event on l has made possible.
func (r *run) advance(l *link) {
	if r.reduces() {
		r.advanceReduce(l)
	} else {
		r.advanceBcast(l)
	}
}

// retry posts what it can on every link.
func (r *run) retry() {
	r.inStalled.leave()
	for i := 0; i < len(r.links) && r.err == nil; i++ {
		if r.reduces() {
			r.postReduce(&r.links[i])
		} else {
			r.postBcast(&r.links[i])
		}
	}
}

// settle follows every event: it passes on what the call has returned to the
// free lists, and finishes the call if that was its last.
func (r *run) settle() {
	res := r.resources
	if r.inStalled.line != nil && r.child {
		r.retry()
	}
	if r.inFlight > 0 || r.unfinishedLinks > 0 && r.err == nil {
		res.resume()
		return
	}
	if r.err != nil {
		r.dropInbufs()
	}
	if r.log.Enabled(context.Background(), slog.LevelDebug) {
		r.log.Debug("finished", "comm", r.comm.Name(), "operation", r.args.Operation.String(), "root", r.args.Root,
			"bytes", r.args.Bytes, "tree", r.shape.String(), "segments", r.segments,
			"most_in_flight", r.mostInFlight, "stalls", r.stalls)
	}
	r.inActive.leave()
	r.inStalled.leave()
	call, err := r.args.Call, r.err
	r.args, r.err = nil, nil
	r.recycle(r)
	res.resume()
	call.FinishHeld(err)
}
