package match

import (
	"cmp"
	"slices"

	"github.com/mica-mpi/mica/internal/progress"
)

// Stats is a matcher's counters and queue depths.
type Stats struct {
	// Posted and Unexpected are the two matching queues, Backlog the frames that
	// wait for room in a btl, and UserPending the incomplete point-to-point operations.
	Posted, Unexpected, Backlog, UserPending int

	UnexpectedTotal, EarlyReadySends uint64
	// UserBytesSent and UserBytesReceived are point to point's share of the peer.Traffic.
	UserBytesSent, UserBytesReceived uint64
}

// Stats returns the current figures.
func (m *Matcher) Stats() Stats {
	m.moveAllToPosted()
	s := m.stats
	s.Backlog = m.peers.Backlog()
	s.Posted, s.Unexpected = m.posted.size, m.unexpected.exact.size
	return s
}

func (m *Matcher) countSent(p *remote, call uint64, bytes int) {
	p.Transport.MessagesSent++
	p.Transport.BytesSent += uint64(bytes)
	if call == 0 {
		m.stats.UserBytesSent += uint64(bytes)
	}
}

func (m *Matcher) countReceived(p *remote, call uint64, bytes int) {
	if p.Transport != nil {
		p.Transport.MessagesReceived++
		p.Transport.BytesReceived += uint64(bytes)
	}
	if call == 0 {
		m.stats.UserBytesReceived += uint64(bytes)
	}
}

// Entry describes a pending operation or an unmatched message, for reports.
type Entry struct {
	Envelope
	Kind        Kind
	Function    uint8
	Peer, Bytes int
	Blocking    bool
	// OverLimit means that a send waits only because Config.UnexpectedLimit is used up.
	OverLimit bool
	// Event is the completion of a pending operation.
	Event *progress.Event
}

func entryOf(o *op) Entry {
	s := &o.item
	return Entry{
		Envelope: s.Envelope, Kind: s.Kind, Function: s.Function, Peer: int(s.Peer), Bytes: s.Data.Bytes,
		Blocking: s.Blocking, OverLimit: s.lacksCredit && !s.granted, Event: &s.record.Event,
	}
}

// Pending lists the operations that wait for a peer, in a stable order.
func (m *Matcher) Pending() []Entry {
	ops := m.opsWhere(func(*op) bool { return true })
	for body := range m.peers.Bodies() {
		if send, ok := body.(*wholeMessage); ok {
			ops = append(ops, (*op)(send))
		}
	}
	slices.SortFunc(ops, func(a, b *op) int { return cmp.Compare(a.item.id, b.item.id) })
	entries := make([]Entry, len(ops))
	for i, o := range ops {
		entries[i] = entryOf(o)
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
