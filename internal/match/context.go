package match

import (
	"maps"
	"slices"
)

// FinalContext is the context of Finalize's own messages. It is always open, and they
// still flow between ranks that have said that they will post nothing more.
const FinalContext = 0

// communicator is what the matcher keeps for a context, and drops with it.
type communicator struct {
	// local and remote are the groups, as world ranks. local is nil for FinalContext,
	// and until the context is opened.
	local, remote []int32
	open          bool

	abandoned  map[uint64]error // by this rank, by call
	firstCause error            // among those
	reported   map[peerCall]error
}

func (c *communicator) has(rank int32) bool {
	return c.local == nil || slices.Contains(c.local, rank) || slices.Contains(c.remote, rank)
}

// contexts is the communicators of a rank.
type contexts struct {
	byContext map[uint64]*communicator
	// expected counts the constructors in progress. While there is none, a context that
	// is not open has been closed, since no peer knows of a new one before this rank has
	// joined in making it.
	expected int
	// hasUnopened means that a notice or message is kept for a context that was not open.
	hasUnopened bool
	inter       int // how many intercommunicators are open
}

// ExpectContext notes that this rank is about to agree with others on a new context.
// Call done once that is open, or has failed. Both may be called from anywhere.
func (m *Matcher) ExpectContext() (done func()) {
	m.engine.Go(func() { m.contexts.expected++ })
	return func() {
		m.engine.Go(func() {
			if m.contexts.expected--; m.contexts.expected == 0 && m.contexts.hasUnopened {
				m.dropUnopenedContexts()
			}
		})
	}
}

// OpenContext comes before this rank's first message on a communicator. remote is empty
// unless it is an intercommunicator. It may be called from anywhere.
func (m *Matcher) OpenContext(context uint64, local, remote []int32) {
	m.engine.Go(func() {
		c := m.contexts.byContext[context]
		if c == nil {
			c = new(communicator)
			m.contexts.byContext[context] = c
		}
		if c.local, c.remote, c.open = local, remote, true; len(remote) > 0 {
			m.contexts.inter++
		}
	})
}

// CloseContext drops the record of a communicator on which this rank will make no
// further collective call. Its point-to-point operations go on. It may be called from
// anywhere.
func (m *Matcher) CloseContext(context uint64) {
	m.engine.Go(func() {
		c := m.contexts.byContext[context]
		if c == nil {
			return
		}
		if delete(m.contexts.byContext, context); len(c.remote) > 0 {
			m.contexts.inter--
		}
		if c.firstCause != nil && m.stopped == nil {
			m.notifyClosed(context, c)
			m.discardMessages(m.collectiveMessages(func(key *Envelope) bool { return key.Context == context }))
		}
	})
}

func (m *Matcher) dropUnopenedContexts() {
	m.contexts.hasUnopened = false
	maps.DeleteFunc(m.contexts.byContext, func(_ uint64, c *communicator) bool { return !c.open })
	m.discardMessages(m.collectiveMessages(m.shouldDiscard))
}

// collectiveMessages returns the unexpected collective messages that match.
func (m *Matcher) collectiveMessages(match func(*Envelope) bool) []*Message {
	return m.unexpected.exact.where(func(msg *Message) bool { return msg.key.Call != 0 && match(&msg.key) })
}

// discardMessages drops unexpected messages.
func (m *Matcher) discardMessages(messages []*Message) {
	for _, msg := range messages {
		m.unexpected.remove(msg)
		m.discard(m.remotes[msg.item.peer], &msg.item)
		m.unexpected.recycle(msg)
	}
}
