package match

import (
	"maps"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// op is an operation that could not complete as it started. While it is a
// receive or probe with no message, it is in Matcher.posted; during a
// rendezvous it is in Matcher.receiving, or in its peer's offers.
type op = node[opState]

type opState struct {
	Post
	matcher *Matcher
	record  *request.Record
	id      uint64
	inCall  *node[*node[opState]] // see failures.ops
	rendezvous
}

// isFinished is for an op in a list that was made before it might have been.
func (s *opState) isFinished() bool { return s.record == nil }

// rendezvous is the state of a transfer, whose outcome is in the record beforehand.
type rendezvous struct {
	handle btl.Handle // of this rank's buffer
	// pending is how many bytes a receive still expects, or how many ranges a
	// send has queued.
	pending     int
	sendID      uint64 // of the offer that a receive has granted
	lacksCredit bool   // a send is offered only for that reason
	granted     bool
	released    bool // the receiver will ask for nothing more
	cancelling  bool
}

func (m *Matcher) newOp(r *request.Record, p *Post) *op {
	o := m.freeOps.get()
	m.lastID++
	o.key = Envelope{p.Context, p.Call, p.Source, p.Tag}
	s := &o.item // filled a field at a time, for the reason given at Result
	s.Envelope, s.Data.Buffer, s.Data.Offset, s.Data.Bytes = o.key, p.Data.Buffer, p.Data.Offset, p.Data.Bytes
	s.Peer, s.Signature, s.Kind, s.Blocking, s.Then, s.Found = p.Peer, p.Signature, p.Kind, p.Blocking, p.Then, p.Found
	s.Function, s.Busy, s.matcher, s.record, s.id = p.Function, p.Busy, m, r, m.lastID
	r.Pending = o
	if p.Call == 0 {
		m.stats.UserPending++
	} else if m.failures.opsIndexed {
		m.indexOp(o)
	}
	return o
}

// finish completes and recycles an op that is in no table.
func (m *Matcher) finish(o *op, err error) {
	r, then := o.item.record, o.item.Then
	r.Pending = nil
	m.report(r, then, err)
	if o.item.Call == 0 {
		m.stats.UserPending--
	} else if o.item.inCall != nil {
		m.unindexOp(o)
	}
	s := &o.item
	s.Data.Buffer, s.Then, s.Found, s.record = datatype.Buffer{}, nil, nil, nil
	s.rendezvous = rendezvous{}
	m.freeOps.put(o, 1024)
}

// report completes r, or has then run in its place.
func (m *Matcher) report(r *request.Record, then *progress.Task, err error) {
	switch r.Err = err; {
	case then != nil:
		m.engine.Defer(then)
	case err == nil:
		m.engine.Complete(&r.Event)
	default:
		m.requests.Complete(r, err)
	}
}

// opsWhere returns the posted operations, and those in a rendezvous, that match.
func (m *Matcher) opsWhere(match func(*op) bool) []*op {
	m.moveAllToPosted()
	ops := m.posted.where(match)
	add := func(o *op) bool {
		if match(o) {
			ops = append(ops, o)
		}
		return true
	}
	maps.Values(m.receiving)(add)
	for i := 0; m.offered > 0 && i < len(m.remotes); i++ {
		if p := m.remotes[i]; p != nil && p.offers != nil {
			p.offers.sent.from(0)(add)
		}
	}
	return ops
}
