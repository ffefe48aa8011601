package match

import (
	"math"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Port is a short way into the matcher for one communicator's standard
// sends and nonblocking receives, whose rate is set by the instructions they take.
// Its methods run inside the engine, and take unchecked arguments. After one reports
// false, the operation must be started before the engine is left, since a btl may
// hold a part of its frame.
type Port struct {
	matcher *Matcher
	context uint64
	rank    int32
	peers   []int32
}

// Port returns a communicator's port. peers are the world ranks that it addresses.
func (m *Matcher) Port(context uint64, rank int, peers []int32) Port {
	return Port{m, context, int32(rank), peers}
}

// Send is SendAtOnce for a whole, contiguous buffer.
func (t *Port) Send(b datatype.Buffer, dest, tag int) bool {
	payload, contiguous := b.Contiguous()
	if uint(dest) >= uint(len(t.peers)) || uint(tag) > math.MaxInt32 || !contiguous || b.Err() != nil || b.IsInPlace() {
		return false
	}
	m, kind := t.matcher, typesig.ContentOf(b.Type()).Kind
	p := m.remotes[t.peers[dest]]
	if p == nil || p.HasBacklog() || !p.hasRoomFor(len(payload)) || p.Transport.Batches || kind == typesig.Mixed {
		return false
	}
	key := Envelope{Context: t.context, Source: t.rank, Tag: int32(tag)}
	key.encode(&m.header, eagerFrame, 0, typesig.Signature(kind))
	return m.sendEager(p, payload)
}

// Receive is expect for a whole buffer, and a receipt that has no outcome yet.
// It gives the receipt a shared one. function is as in Post.
func (t *Port) Receive(r *request.Receipt, b datatype.Buffer, source, tag int, function uint8) bool {
	if uint(source) >= uint(len(t.peers)) || uint(tag) > math.MaxInt32 || b.Count() == 0 {
		return false
	}
	m, bytes, kind := t.matcher, b.Len(), typesig.ContentOf(b.Type()).Kind
	p := m.remotes[t.peers[source]]
	if p == nil || bytes > p.eagerLimit || m.unexpected.exact.size > 0 || !p.expected.hasRoom() || kind == typesig.Mixed {
		return false
	}
	e := p.expected.push()
	key := Envelope{Context: t.context, Source: int32(source), Tag: int32(tag)}
	key.encode(&e.header, eagerFrame, 0, typesig.Signature(kind))
	if likely := (request.Result{Source: key.Source, Tag: key.Tag, Bytes: bytes, Count: min(b.Count(), bytes)}); e.shared == nil || e.shared.Result != likely {
		e.shared = m.requests.NewOutcome()
		e.shared.Result = likely
	}
	r.Outcome = e.shared
	e.offset, e.bytes, e.blocking, e.function = 0, bytes, false, function
	e.refer(r, b, nil)
	return true
}
