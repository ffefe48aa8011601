package match

import (
	"math"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// FastPath starts one communicator's standard sends and nonblocking receives without
// filling in a Post, which is about half of what a small message would cost.
// Its methods run inside the engine, and take unchecked arguments. After one reports
// false, the operation must be started before the engine is left, since a btl may
// hold a part of its frame.
type FastPath struct {
	matcher *Matcher
	context uint64
	rank    int32
	peers   []int32
}

// FastPath returns that of a communicator. peers are the world ranks that it addresses.
func (m *Matcher) FastPath(context uint64, rank int, peers []int32) FastPath {
	return FastPath{m, context, int32(rank), peers}
}

// Send is SendAtOnce for a whole, contiguous buffer.
func (f *FastPath) Send(b datatype.Buffer, dest, tag int) bool {
	payload, contiguous := b.Contiguous()
	if uint(dest) >= uint(len(f.peers)) || uint(tag) > math.MaxInt32 || !contiguous || b.Count() == 0 && (b.Err() != nil || b.IsInPlace()) {
		return false
	}
	m, content := f.matcher, typesig.ContentOf(b.Type())
	p := m.remotes[f.peers[dest]]
	if !p.takesAtOnce(len(payload)) || !content.IsPlain() {
		return false
	}
	key := Envelope{Context: f.context, Source: f.rank, Tag: int32(tag)}
	if key.encode(&m.header, eagerFrame, 0, typesig.Signature(content.Kind)); !p.TrySend(&m.header, payload) {
		return false
	}
	m.chargeEager(p, 0, len(payload))
	return true
}

// SendBytes is SendAtOnce for a standard send of contiguous data.
func (m *Matcher) SendBytes(rank int32, key *Envelope, s typesig.Signature, payload []byte) bool {
	p := m.remotes[rank]
	if !p.takesAtOnce(len(payload)) {
		return false
	}
	if key.encode(&m.header, eagerFrame, 0, s); !p.TrySend(&m.header, payload) {
		return false
	}
	m.chargeEager(p, key.Call, len(payload))
	return true
}

// HasUnexpected reports whether any message waits for its receive.
func (m *Matcher) HasUnexpected() bool { return m.unexpected.exact.size > 0 }

// ReceiveBytes does a whole collective receive, if its message has arrived, with just
// that signature and size.
func (m *Matcher) ReceiveBytes(key *Envelope, s typesig.Signature, into []byte) bool {
	msg := m.unexpected.exact.first(key)
	if msg == nil || msg.item.sendID != 0 || msg.item.bytes != len(into) || msg.item.signature != s || m.stopped != nil {
		return false
	}
	p := m.remotes[msg.item.peer]
	m.unexpected.remove(msg)
	copy(into, msg.item.payload())
	m.unexpected.recycle(msg)
	m.countReceived(p, key.Call, len(into))
	m.returnCredit(p, len(into))
	return true
}

// takesAtOnce leaves a btl that batches to the plain way. p may be nil, or have failed
// before it had a transport.
func (p *remote) takesAtOnce(bytes int) bool {
	return p != nil && p.hasRoomFor(bytes) && !p.Transport.Batches
}

// Receive is postFast for a whole buffer, and a record that has no outcome yet.
// It gives the record a shared one. function is as in Post.
func (f *FastPath) Receive(r *request.Record, b datatype.Buffer, source, tag int, function uint8) bool {
	if uint(source) >= uint(len(f.peers)) || uint(tag) > math.MaxInt32 || b.Count() == 0 {
		return false
	}
	m, bytes, content := f.matcher, b.Len(), typesig.ContentOf(b.Type())
	p := m.remotes[f.peers[source]]
	if p == nil || bytes > p.eagerLimit || m.unexpected.exact.size > 0 || !p.fast.hasRoom() || !content.IsPlain() {
		return false
	}
	e := p.fast.push()
	key := Envelope{Context: f.context, Source: int32(source), Tag: int32(tag)}
	key.encode(&e.header, eagerFrame, 0, typesig.Signature(content.Kind))
	if likely := (request.Result{Source: key.Source, Tag: key.Tag, Bytes: bytes, Count: min(b.Count(), bytes)}); e.shared == nil || e.shared.Result != likely {
		e.shared = m.requests.NewOutcome()
		e.shared.Result = likely
	}
	r.Outcome = e.shared
	e.offset, e.bytes, e.blocking, e.function = 0, bytes, false, function
	e.setPointers(r, b, nil)
	return true
}
