package match

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// Most receives name their source and tag, are filled exactly, and are matched in
// the order posted. Such a receive knows the very frame that will complete it, so
// it waits in its peer's line of expectations, where an arrival needs one comparison
// and no table. Anything else moves the line into Matcher.posted, the
// plain way, which gives the same outcome.
//
// Invariant: an expectation is younger than every operation in Matcher.posted that
// could match its message.

// expectation is a posted receive, whose receipt already holds the likely Result.
type expectation struct {
	header        btl.Header
	buffer        datatype.Buffer
	offset, bytes int
	receipt       *request.Receipt
	then          *progress.Task
	blocking      bool
	function      uint8
	// shared is shared, unchanged, by the receipts that a Port has put in this place
	// for the same Result.
	shared *request.Outcome
}

func (e *expectation) isMetBy(h *btl.Header, bytes int) bool {
	return e.header[0] == h[0] && e.header[1] == h[1] && e.header[2] == h[2] && e.header[3] == h[3] && e.bytes == bytes
}

// refer sets e's pointers. Writing one is costly while the collector runs, and a
// program tends to post the same receives again and again.
func (e *expectation) refer(r *request.Receipt, b datatype.Buffer, then *progress.Task) {
	e.receipt = r
	if e.buffer != b || e.then != then {
		e.buffer, e.then = b, then
	}
}

// line is a queue of expectations. Those in entries[first:end] are pending, oldest
// first; the others keep their pointers until the rank falls idle.
type line struct {
	entries    []expectation
	first, end int
	// room is len(entries) while the peer is in Matcher.expecting, and otherwise 0.
	room int
	used bool // the peer is in Matcher.usedLines
}

// longestLine bounds the memory that a line keeps.
const longestLine = 1024

func (l *line) hasRoom() bool { return l.end < l.room }

func (l *line) push() *expectation {
	l.end++
	return &l.entries[l.end-1]
}

func (l *line) head() *expectation {
	if l.first == l.end {
		return nil
	}
	return &l.entries[l.first]
}

func (l *line) pop() {
	if l.first++; l.first == l.end {
		l.first, l.end = 0, 0
	}
}

// expect puts a receive in its peer's line, if it is of the kind that may wait there.
// No unexpected message may match it.
func (m *Matcher) expect(r *request.Receipt, post *Post) bool {
	if post.Kind != Recv || post.Peer < 0 || post.Tag < 0 {
		return false
	}
	p, bytes := m.remotes[post.Peer], post.Data.Bytes
	if p == nil || bytes > p.eagerLimit || post.Call != 0 && m.whyNotFrom(p, &post.Envelope) != nil {
		return false
	}
	if !p.expected.hasRoom() {
		m.makeRoom(p)
	}
	e := p.expected.push()
	post.encode(&e.header, eagerFrame, 0, post.Signature)
	r.Source, r.Tag, r.Bytes, r.Count, r.Err = post.Source, post.Tag, bytes, min(post.Data.Buffer.Count(), bytes), nil
	e.offset, e.bytes, e.blocking, e.function = post.Data.Offset, bytes, post.Blocking, post.Function
	e.refer(r, post.Data.Buffer, post.Then)
	return true
}

func (m *Matcher) makeRoom(p *remote) {
	l := &p.expected
	if l.room == 0 {
		m.expecting = append(m.expecting, p)
	}
	if !l.used {
		l.used, m.usedLines = true, append(m.usedLines, p)
	}
	switch {
	case l.end < len(l.entries):
	case l.first > l.end/2:
		l.first, l.end = 0, copy(l.entries, l.entries[l.first:])
	case l.end == longestLine:
		m.flushLine(p)
	default:
		l.entries = append(l.entries, make([]expectation, max(l.end, 1))...)
	}
	l.room = len(l.entries)
}

func (m *Matcher) isPostedFor(h *btl.Header) bool {
	key := envelopeOf(h)
	return m.firstPosted(&key) != nil
}

// flushLine moves p's expectations into Matcher.posted.
func (m *Matcher) flushLine(p *remote) {
	l := &p.expected
	for e := l.head(); e != nil; e = l.head() {
		var post Post
		post.Envelope, post.Signature = envelopeOf(&e.header), signatureOf(&e.header)
		post.Data.Buffer, post.Data.Offset, post.Data.Bytes = e.buffer, e.offset, e.bytes
		post.Peer, post.Kind, post.Function, post.Blocking, post.Then = p.Rank, Recv, e.function, e.blocking, e.then
		if e.receipt.Outcome == e.shared {
			e.receipt.Outcome = m.requests.NewOutcome()
		}
		e.receipt.Result = request.Nothing
		m.posted.push(m.newOp(e.receipt, &post))
		l.pop()
	}
}

// flushLines moves every expectation into Matcher.posted.
func (m *Matcher) flushLines() {
	for _, p := range m.expecting {
		m.flushLine(p)
		p.expected.room = 0
	}
	m.expecting = m.expecting[:0]
}

// clearLines lets go of what past expectations refer to.
func (m *Matcher) clearLines() {
	m.usedLines = slices.DeleteFunc(m.usedLines, func(p *remote) bool {
		l := &p.expected
		clear(l.entries[:l.first])
		clear(l.entries[l.end:])
		l.used = l.end > 0
		return !l.used
	})
	m.expecting = slices.DeleteFunc(m.expecting, func(p *remote) bool {
		if !p.expected.used {
			p.expected.room = 0
		}
		return p.expected.room == 0
	})
}
