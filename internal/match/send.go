package match

import (
	"cmp"

	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/request"
)

func (p *remote) canSendEager(post *Post) bool {
	return post.Kind != SynchronousSend && p.hasRoomFor(post.Data.Bytes)
}

// shouldBatch reports whether an eager frame should wait for the next poll, to go with others.
func (m *Matcher) shouldBatch(p *remote, post *Post) bool {
	return p.Transport.Batches && !post.Blocking && m.peers.Batches(p.Peer, post.Data.Bytes)
}

func (p *Post) flags() uint64 {
	if p.Kind == ReadySend {
		return readyFlag
	}
	return 0
}

// SendAtOnce is the fast path: an eager frame, straight to the btl. If it reports
// false, StartInside must follow, since the btl may have taken a part of the frame.
func (m *Matcher) SendAtOnce(post *Post) bool {
	p := m.remotes[post.Peer]
	if p == nil || p.HasBacklog() || !p.canSendEager(post) || m.shouldBatch(p, post) {
		return false
	}
	post.encode(&m.header, eagerFrame, post.flags(), post.Signature)
	if !p.TrySend(&m.header, m.packed(post, 0, post.Data.Bytes)) {
		return false
	}
	m.chargeEager(p, post.Call, post.Data.Bytes)
	return true
}

func (m *Matcher) chargeEager(p *remote, call uint64, bytes int) {
	p.credit -= cost(bytes)
	m.countSent(p, call, bytes)
}

// startSend begins a send that SendAtOnce has declined.
func (m *Matcher) startSend(r *request.Record, post *Post) {
	if m.stopped != nil {
		m.report(r, post.Then, m.stopped)
		return
	}
	p := m.remote(post.Peer)
	err := p.Failure
	if m.failures.anyReported {
		err = cmp.Or(m.contextFailure(&post.Envelope), err)
	}
	if err != nil {
		m.report(r, post.Then, err)
		return
	}
	m.countSent(p, post.Call, post.Data.Bytes)
	o := m.newOp(r, post)
	if !p.canSendEager(post) {
		m.offer(p, o)
		return
	}
	p.credit -= cost(post.Data.Bytes)
	post.encode(&m.peers.Queue(p.Peer, (*wholeMessage)(o)).Header, eagerFrame, post.flags(), post.Signature)
	if !m.shouldBatch(p, post) {
		m.peers.Flush(p.Peer)
	}
}

// wholeMessage is a send as the peer.Body of its eager or push frame.
type wholeMessage op

func (b *wholeMessage) Payload(*peer.Frame, int) []byte {
	return b.item.matcher.packed(&b.item.Post, 0, b.item.Data.Bytes)
}

func (b *wholeMessage) Done(err error) { b.item.matcher.finish((*op)(b), err) }

// grantedRange is a send as the peer.Body of a run of data frames.
type grantedRange op

// stagedFragmentBytes bounds a data frame that has to be packed first, so that it
// is still in the cache when the btl copies it.
const stagedFragmentBytes = 64 << 10

func (b *grantedRange) Payload(f *peer.Frame, limit int) []byte {
	m := b.item.matcher
	f.Header[1] = uint64(f.Offset)
	if memory, contiguous := b.item.memory(); contiguous {
		return memory[f.Offset:min(f.End, f.Offset+limit)]
	}
	// A frame that the btl has refused is offered again at every poll, and packed once.
	fragment := stagedFragment{b.item.id, f.Offset, min(f.End-f.Offset, limit, stagedFragmentBytes)}
	if m.staged != fragment {
		m.packed(&b.item.Post, fragment.offset, fragment.bytes)
		m.staged = fragment
	}
	return m.staging[:fragment.bytes]
}

// stagedFragment is the part of a send that lies in Matcher.staging.
type stagedFragment struct {
	sendID        uint64
	offset, bytes int
}

// Done leaves a failure to Matcher.onPeerFailed.
func (b *grantedRange) Done(err error) {
	if m := b.item.matcher; err == nil {
		b.item.pending--
		m.finishIfSent(m.remotes[b.item.Peer], (*op)(b))
	}
}

// packed returns a range of post's bytes, which is valid until the next call.
func (m *Matcher) packed(post *Post, offset, length int) []byte {
	if memory, ok := post.memory(); ok {
		return memory[offset:][:length]
	}
	if m.staged = (stagedFragment{}); cap(m.staging) < length {
		m.staging = make([]byte, 1<<sizeClass(length))
	}
	post.Data.Buffer.PackAt(m.staging[:length], post.Data.Offset+offset)
	return m.staging[:length]
}
