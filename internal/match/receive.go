package match

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// startReceive begins a receive or probe.
func (m *Matcher) startReceive(r *request.Record, post *Post) {
	r.Result = request.Nothing
	if m.stopped != nil {
		m.report(r, post.Then, m.stopped)
		return
	}
	if post.Kind == MatchedRecv {
		m.receiveUnexpected(r, post, post.Found.Message)
		return
	}
	if msg := m.unexpected.first(&post.Envelope); msg != nil {
		if post.Kind != Probe {
			m.unexpected.remove(msg)
		}
		if post.Kind == Recv {
			m.receiveUnexpected(r, post, msg)
		} else {
			if post.Kind == MatchedProbe {
				post.Found.Message = msg
			}
			r.Result = probeResult(post, &msg.key, &msg.item)
			m.report(r, post.Then, nil)
		}
		return
	}
	var p *remote
	if post.Peer != AnySource {
		// Without a connection, the peer's death would go unnoticed.
		p = m.remote(post.Peer)
		if err := m.sourceFailure(p, &post.Envelope); err != nil {
			m.report(r, post.Then, err)
			return
		}
	} else if m.config.Survivor != nil {
		if err := m.wildcardFailure(post); err != nil {
			m.report(r, post.Then, err)
			return
		}
	}
	switch {
	case post.Immediate:
		m.report(r, post.Then, request.ErrNoMessage)
		return
	case p == nil:
		m.moveAllToPosted()
	case m.postFast(r, post):
		return
	default:
		m.moveToPosted(p)
	}
	m.posted.push(m.newOp(r, post))
	if w := post.wildcard(); w != 0 {
		m.wildPosted++
		m.wildPostedOf[w]++
	}
}

// probeResult reports a message to a probe. A MatchedProbe needs Found.Message too.
func probeResult(post *Post, key *Envelope, a *arrival) request.Result {
	post.Found.Signature = a.signature
	return request.Result{Source: key.Source, Tag: key.Tag, Bytes: a.bytes}
}

func (m *Matcher) finishProbe(o *op, key *Envelope, a *arrival) {
	o.item.record.Result = probeResult(&o.item.Post, key, a)
	m.finish(o, nil)
}

// receiveUnexpected gives a receive a message that arrived before it.
func (m *Matcher) receiveUnexpected(r *request.Record, post *Post, msg *Message) {
	a := &msg.item
	if p := m.remotes[a.peer]; a.sendID == 0 {
		m.report(r, post.Then, m.unpack(p, r, post, &msg.key, a, a.payload()))
	} else {
		m.accept(p, m.newOp(r, post), &msg.key, a, a.payload())
	}
	m.unexpected.recycle(msg)
}

// takePosted removes and returns the oldest receive or probe that matches key.
func (m *Matcher) takePosted(key *Envelope) *op {
	if m.wildPosted == 0 || key.Call != 0 {
		return m.posted.pop(key)
	}
	oldest := m.firstPosted(key)
	if oldest != nil {
		m.unpost(oldest)
	}
	return oldest
}

func (m *Matcher) firstPosted(key *Envelope) (oldest *op) {
	if m.wildPosted == 0 || key.Call != 0 {
		return m.posted.first(key)
	}
	if m.posted.size > m.wildPosted {
		oldest = m.posted.first(key)
	}
	for w := wildcard(1); w < wildcards; w++ {
		if m.wildPostedOf[w] == 0 {
			continue
		}
		pattern := key.with(w)
		if o := m.posted.first(&pattern); o != nil && (oldest == nil || o.item.id < oldest.item.id) {
			oldest = o
		}
	}
	return oldest
}

func (m *Matcher) unpost(o *op) {
	m.posted.remove(o)
	if w := o.key.wildcard(); w != 0 {
		m.wildPosted--
		m.wildPostedOf[w]--
	}
}

// matchArrival matches an eager message or an offer.
func (m *Matcher) matchArrival(p *remote, key *Envelope, a *arrival, payload []byte, ready bool) {
	m.moveToPosted(p)
	o := m.takePosted(key)
	for ; o != nil && o.item.Kind == Probe; o = m.takePosted(key) {
		m.finishProbe(o, key, a)
	}
	switch {
	case o == nil:
		m.addUnexpected(p, key, a, payload, ready)
	case o.item.Kind == MatchedProbe:
		o.item.Found.Message = m.copyMessage(p, key, a, payload)
		m.finishProbe(o, key, a)
	case a.sendID == 0:
		m.finish(o, m.unpack(p, o.item.record, &o.item.Post, key, a, payload))
	default:
		m.accept(p, o, key, a, payload)
	}
}

func (m *Matcher) addUnexpected(p *remote, key *Envelope, a *arrival, payload []byte, ready bool) {
	if m.failures.anyAbandoned && m.dropsArrival(p, key, a) {
		return
	}
	if ready {
		if m.stats.EarlyReadySends++; m.stats.EarlyReadySends == 1 {
			m.config.Logger.Warn("a ready send arrived before its receive was posted, which the standard forbids; it is delivered all the same",
				"source", key.Source, "tag", key.Tag)
		}
	}
	if key.Call != 0 {
		m.conflicts.wanted = true
	}
	m.stats.UnexpectedTotal++
	m.unexpected.add(m.copyMessage(p, key, a, payload))
}

// copyMessage copies a message that has no receive yet.
func (m *Matcher) copyMessage(p *remote, key *Envelope, a *arrival, payload []byte) *Message {
	msg := m.unexpected.copyMessage(key, a, payload)
	if a.sendID != 0 {
		p.setReceivedOffer(a.offerID(), receivedOffer{message: msg})
	}
	return msg
}

// discard lets a message's sender go on as if it had been received.
func (m *Matcher) discard(p *remote, a *arrival) {
	if a.sendID == 0 {
		m.returnCredit(p, a.bytes)
	} else {
		p.removeReceivedOffer(a.offerID())
		m.grant(p, a, nil, 0, 0, lastFlag)
	}
}

// unpack puts an eager message into its receive buffer.
func (m *Matcher) unpack(p *remote, r *request.Record, post *Post, key *Envelope, a *arrival, payload []byte) (err error) {
	r.Result, err = m.resultOf(post, key, a)
	post.store(0, payload[:r.Bytes])
	m.countReceived(p, key.Call, r.Bytes)
	m.returnCredit(p, a.bytes)
	return err
}

func (p *Post) store(offset int, bytes []byte) {
	if memory, ok := p.memory(); !ok {
		p.Data.Buffer.UnpackAt(bytes, p.Data.Offset+offset)
	} else if len(bytes) > 0 && &memory[offset] != &bytes[0] { // else the btl put it in place
		copy(memory[offset:], bytes)
	}
}

// resultOf works out what a receive will report of a message, and so how many of its
// bytes to take.
func (m *Matcher) resultOf(post *Post, key *Envelope, a *arrival) (result request.Result, err error) {
	result = request.Result{Source: key.Source, Tag: key.Tag, Bytes: a.bytes}
	room := post.Data.Bytes
	if key.Call != 0 {
		if a.bytes != room || a.signature != post.Signature {
			if err = m.checkCollective(a, room, post.Signature); err != nil {
				result.Bytes = 0
			}
		}
		return result, err
	}
	buffer := post.Data.Buffer
	switch content := typesig.ContentOf(buffer.Type()); {
	case !content.Accepts(a.signature, a.bytes):
		result.Bytes = 0
		err = errs.New(errs.ErrType, "the message from rank %d with tag %d holds %v, but the receive buffer holds %v",
			key.Source, key.Tag, a.signature, content.Signature(room))
	case a.bytes > room:
		result.Bytes = room
		err = errs.New(errs.ErrTruncate, "the message from rank %d with tag %d has %d bytes, but the receive buffer has room for %d",
			key.Source, key.Tag, a.bytes, room)
	}
	if room > 0 && result.Bytes == room { // avoids a division
		result.Count = buffer.Count()
	} else {
		result.Count = request.Count(result.Bytes, buffer.Type().Size())
	}
	return result, err
}
