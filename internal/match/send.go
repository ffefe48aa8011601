package match

import "github.com/mica-mpi/mica/internal/request"

// On a btl that batches, a run of small nonblocking sends is held back until the
// next poll. The first few go at once, so that a halo exchange is not delayed.
const (
	unbatchedSends = 4
	batchableBytes = 4 << 10
)

func (p *peer) takesEager(post *Post) bool {
	return post.Kind != SynchronousSend && p.hasRoomFor(post.Data.Bytes)
}

func (p *peer) hasRoomFor(bytes int) bool { return bytes <= p.eagerLimit && cost(bytes) <= p.credit }

func (m *Matcher) holdsBack(p *peer, post *Post) bool {
	return p.transport.Batches && !post.Blocking && post.Data.Bytes <= batchableBytes && p.burstPoll == m.engine.Polls() && p.burst >= unbatchedSends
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
	p, bytes := m.peers[post.Peer], post.Data.Bytes
	if p == nil || p.backlog != nil || !p.takesEager(post) || m.holdsBack(p, post) {
		return false
	}
	post.encode(&m.header, eagerFrame, post.flags(), post.Signature)
	if !p.endpoint.Send(&m.header, m.packed(post, 0, bytes), false) {
		return false
	}
	p.credit -= cost(bytes)
	if p.transport.Batches {
		p.countBurst(m.engine.Polls())
	}
	m.countSent(p, post.Call, bytes)
	return true
}

func (p *peer) countBurst(polls uint64) {
	if p.burstPoll != polls {
		p.burstPoll, p.burst = polls, 0
	}
	p.burst++
}

func (m *Matcher) startSend(r *request.Receipt, post *Post) {
	if m.dead != nil {
		m.report(r, post.Then, m.dead)
		return
	}
	p := m.peer(post.Peer)
	if p.failure != nil {
		m.report(r, post.Then, p.failure)
		return
	}
	m.countSent(p, post.Call, post.Data.Bytes)
	o := m.newOp(r, post)
	if !p.takesEager(post) {
		m.offer(p, o)
		return
	}
	p.credit -= cost(post.Data.Bytes)
	f := m.queueFrame(p)
	post.encode(&f.header, eagerFrame, post.flags(), post.Signature)
	f.op = o
	if !m.holdsBack(p, post) {
		m.flush(p)
	}
}

// packed returns a range of post's bytes, which is valid until the next call.
func (m *Matcher) packed(post *Post, offset, length int) []byte {
	if memory, ok := post.memory(); ok {
		return memory[offset:][:length]
	}
	if cap(m.staging) < length {
		m.staging = make([]byte, 1<<sizeClass(length))
	}
	post.Data.Buffer.PackAt(m.staging[:length], post.Data.Offset+offset)
	return m.staging[:length]
}
