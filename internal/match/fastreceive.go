package match

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Most receives name their source and tag, are filled exactly, and are matched in
// the order posted. The header and length of the frame that will complete such a
// receive are known in advance, so it waits in its peer's fastQueue, where an arrival
// needs one comparison and no table. Any other arrival moves the queue into
// Matcher.posted, which gives the same outcome.
//
// Invariant: a fastReceive is younger than every operation in Matcher.posted that
// could match its message.

// fastReceive is a posted receive, whose record already holds the likely Result.
type fastReceive struct {
	header        btl.Header
	buffer        datatype.Buffer
	offset, bytes int
	record        *request.Record
	then          *progress.Task
	blocking      bool
	function      uint8
	// shared is the unchanging outcome of the records that a FastPath has put in this entry
	// for the same Result.
	shared *request.Outcome
}

func (e *fastReceive) matches(h *btl.Header, bytes int) bool {
	return e.header[0] == h[0] && e.header[1] == h[1] && e.header[2] == h[2] && e.header[3] == h[3] && e.bytes == bytes
}

// setPointers sets e's pointers. Writing one is costly while the collector runs, and a
// program tends to post the same receives again and again.
func (e *fastReceive) setPointers(r *request.Record, b datatype.Buffer, then *progress.Task) {
	e.record = r
	if e.buffer != b || e.then != then {
		e.buffer, e.then = b, then
	}
}

// fastQueue is one peer's fast receives. Those in entries[first:end] are pending, oldest
// first; the others keep their pointers until the rank falls idle.
type fastQueue struct {
	entries    []fastReceive
	first, end int
	// room is len(entries) while the peer is in Matcher.withFastReceives, and otherwise 0.
	room int
	used bool // the peer is in Matcher.usedFastQueues
}

// longestFastQueue bounds the memory that a queue keeps.
const longestFastQueue = 1024

func (q *fastQueue) hasRoom() bool { return q.end < q.room }

func (q *fastQueue) push() *fastReceive {
	q.end++
	return &q.entries[q.end-1]
}

func (q *fastQueue) head() *fastReceive {
	if q.first == q.end {
		return nil
	}
	return &q.entries[q.first]
}

func (q *fastQueue) pop() {
	if q.first++; q.first == q.end {
		q.first, q.end = 0, 0
	}
}

// postFast puts a receive in its peer's fastQueue, if it is of the kind that may wait there.
// No unexpected message may match it.
func (m *Matcher) postFast(r *request.Record, post *Post) bool {
	if post.Kind != Recv || post.Peer < 0 || post.Tag < 0 {
		return false
	}
	p, bytes := m.remotes[post.Peer], post.Data.Bytes
	if p == nil || bytes > p.eagerLimit || m.failures.anyReported && m.reportedFailure(p, &post.Envelope) != nil {
		return false
	}
	if !p.fast.hasRoom() {
		m.makeRoom(p)
	}
	e := p.fast.push()
	post.encode(&e.header, eagerFrame, 0, post.Signature)
	r.Source, r.Tag, r.Bytes, r.Count, r.Err = post.Source, post.Tag, bytes, min(post.Data.Buffer.Count(), bytes), nil
	e.offset, e.bytes, e.blocking, e.function = post.Data.Offset, bytes, post.Blocking, post.Function
	e.setPointers(r, post.Data.Buffer, post.Then)
	return true
}

func (m *Matcher) makeRoom(p *remote) {
	q := &p.fast
	if q.room == 0 {
		m.withFastReceives = append(m.withFastReceives, p)
	}
	if !q.used {
		q.used, m.usedFastQueues = true, append(m.usedFastQueues, p)
	}
	switch {
	case q.end < len(q.entries):
	case q.first > q.end/2:
		q.first, q.end = 0, copy(q.entries, q.entries[q.first:])
	case q.end == longestFastQueue:
		m.moveToPosted(p)
	default:
		q.entries = append(q.entries, make([]fastReceive, max(q.end, 1))...)
	}
	q.room = len(q.entries)
}

func (m *Matcher) hasPostedMatch(h *btl.Header) bool {
	key := envelopeOf(h)
	return m.firstPosted(&key) != nil
}

// moveToPosted moves p's fast receives into Matcher.posted.
func (m *Matcher) moveToPosted(p *remote) {
	q := &p.fast
	for e := q.head(); e != nil; e = q.head() {
		var post Post
		post.Envelope, post.Signature = envelopeOf(&e.header), signatureOf(&e.header)
		post.Data.Buffer, post.Data.Offset, post.Data.Bytes = e.buffer, e.offset, e.bytes
		post.Peer, post.Kind, post.Function, post.Blocking, post.Then = p.Rank, Recv, e.function, e.blocking, e.then
		if e.record.Outcome == e.shared {
			e.record.Outcome = m.requests.NewOutcome()
		}
		e.record.Result = request.Nothing
		m.posted.push(m.newOp(e.record, &post))
		q.pop()
	}
}

// moveAllToPosted moves every fast receive into Matcher.posted.
func (m *Matcher) moveAllToPosted() {
	for _, p := range m.withFastReceives {
		m.moveToPosted(p)
		p.fast.room = 0
	}
	m.withFastReceives = m.withFastReceives[:0]
}

// clearFastQueues drops the pointers that completed fast receives have left.
func (m *Matcher) clearFastQueues() {
	m.usedFastQueues = slices.DeleteFunc(m.usedFastQueues, func(p *remote) bool {
		q := &p.fast
		clear(q.entries[:q.first])
		clear(q.entries[q.end:])
		q.used = q.end > 0
		return !q.used
	})
	m.withFastReceives = slices.DeleteFunc(m.withFastReceives, func(p *remote) bool {
		if !p.fast.used {
			p.fast.room = 0
		}
		return p.fast.room == 0
	})
}
