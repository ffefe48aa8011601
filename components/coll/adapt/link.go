package adapt

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// link is one edge of a call's tree, seen from this end. Its segments all have
// one tag: they are posted in order, and so match in order.
type link struct {
	run    *run
	index  int // among the children; their number for the parent
	peer   int
	sends  bool
	window int // most transfers in flight

	// Segments [0, retired) are done, and [retired, posted) are in flight.
	posted, retired int
	flight          queue[transfer]

	// In a reduction, partials are the results so far that wait for this link: to
	// be combined with a child's operands, or to be sent to the parent.
	partials, operands queue[inbuf]
}

// transfer is a context: one segment on its way over a link.
type transfer struct {
	coll.Transfer
	link  *link
	inbuf *inbuf // nil if the data is the application's
	ended bool
}

func newTransfer() *transfer {
	t := new(transfer)
	t.Done = t.end
	return t
}

// open reports whether the next segment, if it is below limit, may be posted.
func (l *link) open(limit int) bool {
	return l.posted < limit && l.flight.count < l.window &&
		l.run.resources.contexts.admits(l.run, l.flight.count == 0)
}

// postFrom posts the segments below limit straight from or into a buffer of the
// application's, as far as the window allows.
func (l *link) postFrom(b datatype.Buffer, limit int) {
	for l.open(limit) {
		l.post(b.Span().Slice(l.run.cut.segment(l.posted)), nil)
	}
}

func (l *link) postInbuf(b *inbuf) { l.post(datatype.Bytes(b.data).Span(), b) }

func (l *link) post(data datatype.Span, b *inbuf) {
	r := l.run
	t := r.resources.contexts.take()
	t.link, t.inbuf, t.ended = l, b, false
	t.Peer, t.Data, t.Synchronous = l.peer, data, l.sends && r.synchronous
	l.flight.push(t)
	l.posted++
	r.inFlight++
	r.mostInFlight = max(r.mostInFlight, r.inFlight)
	if l.sends {
		r.args.PostSend(&t.Transfer)
	} else {
		r.args.PostRecv(&t.Transfer)
	}
}

// end is the event that drives everything. Transfers may end out of order, but
// retire in order.
func (t *transfer) end(err error) {
	l, r := t.link, t.link.run
	t.ended = true
	if r.err == nil {
		r.err = err
	}
	for l.flight.count > 0 && l.flight.first().ended {
		l.retire(l.flight.pop())
	}
	if r.err == nil {
		r.advance(l)
	}
	r.settle()
}

func (l *link) retire(t *transfer) {
	r := l.run
	switch {
	case t.inbuf == nil:
	case l.sends:
		r.resources.inbufs.put(t.inbuf)
	default:
		l.operands.push(t.inbuf)
	}
	t.link, t.Data = nil, datatype.Span{} // the application's memory is not ours to keep alive
	r.resources.contexts.put(t)
	l.retired++
	r.inFlight--
	if l.retired == r.segments {
		r.unfinishedLinks--
	}
}
