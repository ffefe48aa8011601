package match

import (
	"cmp"
	"slices"
)

// Traffic counts the messages of one transport.
type Traffic struct {
	MessagesSent, BytesSent, MessagesReceived, BytesReceived uint64
}

// Stats is a matcher's counters and queue depths.
type Stats struct {
	// Posted and Unexpected are the two matching queues, Backlog the frames that
	// wait for room in a btl, and UserPending the incomplete point-to-point operations.
	Posted, Unexpected, Backlog, UserPending int

	UnexpectedTotal, EarlyReadySends uint64
	// UserBytesSent and UserBytesReceived are point to point's share of the Traffic.
	UserBytesSent, UserBytesReceived uint64
}

// Stats returns the current figures.
func (m *Matcher) Stats() Stats {
	m.dissolveLines()
	s := m.stats
	s.Posted, s.Unexpected = m.posted.size, m.unexpected.exact.size
	return s
}

func (m *Matcher) countSent(p *peer, call uint64, bytes int) {
	p.transport.MessagesSent++
	p.transport.BytesSent += uint64(bytes)
	if call == 0 {
		m.stats.UserBytesSent += uint64(bytes)
	}
}

func (m *Matcher) countReceived(p *peer, call uint64, bytes int) {
	if p.transport != nil {
		p.transport.MessagesReceived++
		p.transport.BytesReceived += uint64(bytes)
	}
	if call == 0 {
		m.stats.UserBytesReceived += uint64(bytes)
	}
}

// Entry describes a pending operation or an unmatched message, for reports.
type Entry struct {
	Envelope
	Kind              Kind
	Peer, Bytes       int
	Blocking, Awaited bool
}

// Pending lists the operations that wait for a peer, in a stable order.
func (m *Matcher) Pending() []Entry {
	ops := m.opsWhere(func(*op) bool { return true })
	for _, p := range m.backlogged {
		for f := p.backlog; f != nil; f = f.next {
			if typeOf(&f.header) == eagerFrame {
				ops = append(ops, f.op)
			}
		}
	}
	slices.SortFunc(ops, func(a, b *op) int { return cmp.Compare(a.item.id, b.item.id) })
	entries := make([]Entry, len(ops))
	for i, o := range ops {
		s := &o.item
		entries[i] = Entry{s.Envelope, s.Kind, int(s.Peer), s.Data.Bytes, s.Blocking, s.receipt.IsAwaited()}
	}
	return entries
}

// Unmatched lists the messages that have no receive, oldest first.
func (m *Matcher) Unmatched() []Entry {
	messages := m.unexpected.inOrder(func(*Message) bool { return true })
	entries := make([]Entry, len(messages))
	for i, msg := range messages {
		entries[i] = Entry{Envelope: msg.key, Peer: int(msg.item.peer), Bytes: msg.item.bytes}
	}
	return entries
}
