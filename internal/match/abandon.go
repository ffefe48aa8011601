package match

import (
	"errors"
	"fmt"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
)

type callID struct{ context, sequence uint64 }

func (e *Envelope) call() callID { return callID{e.Context, e.Call} }

type desertion struct {
	callID
	peer int
}

// hearsay is a cause of failure that another rank reported. It is passed on
// unchanged, so that every rank names the one where the trouble began.
type hearsay struct {
	class error
	text  string
}

func (h *hearsay) Error() string { return h.text }
func (h *hearsay) Unwrap() error { return h.class }

// Abandon gives up a collective call. Its unmatched operations end with cause,
// what arrives for it later is dropped, and peers stop waiting for this rank.
func (m *Matcher) Abandon(context, sequence uint64, cause error) {
	call := callID{context, sequence}
	if m.dead != nil || m.abandoned[call] != nil {
		return
	}
	if m.abandoned == nil {
		m.abandoned = make(map[callID]error)
	}
	m.abandoned[call] = cause

	// The notice goes first: a peer whose offer is cancelled must not wait for another.
	for _, p := range m.peers {
		if p != nil {
			m.tellAbandoned(p, call, cause)
		}
	}
	for _, o := range m.opsWhere(func(o *op) bool { return o.key.call() == call }) {
		if o.item.receipt != nil { // a cancel frame's flush may have finished it
			m.withdraw(o, cause)
		}
	}
	for _, msg := range m.unexpected.exact.where(func(msg *Message) bool { return msg.key.call() == call }) {
		m.unexpected.remove(msg)
		m.discard(m.peers[msg.item.peer], &msg.item)
		m.unexpected.recycle(msg)
	}
}

func (m *Matcher) tellAbandoned(p *peer, call callID, cause error) {
	if p.failure != nil {
		return
	}
	text := cause.Error()
	if _, secondHand := errors.AsType[*hearsay](cause); !secondHand {
		text = fmt.Sprintf("the call failed on world rank %d: %s", m.config.Rank, text)
	}
	class := errs.FailureCode(cause)
	f := m.queueFrame(p)
	f.header = control(abandonFrame, call.context, call.sequence, uint64(class))
	f.text = []byte(text[:min(len(text), btl.MinPayload)])
	m.flush(p)
}

func (m *Matcher) onAbandon(p *peer, h *btl.Header, text []byte) (valid bool) {
	call := callID{h[0], h[1]}
	if call.sequence == 0 || errs.Code(h[2]).Class() == nil {
		return false
	}
	cause := &hearsay{errs.Code(h[2]).Class(), string(text)}
	if m.deserted == nil {
		m.deserted = make(map[desertion]error)
	}
	m.deserted[desertion{call, p.rank}] = cause
	m.dissolveLine(p)
	for _, o := range m.posted.where(func(o *op) bool { return o.key.call() == call && int(o.item.Peer) == p.rank }) {
		m.withdraw(o, cause)
	}
	return true
}
