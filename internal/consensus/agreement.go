// Package consensus is an agreement that outlives any of its members: all who decide
// and live on decide the same, and have each contributed to it. It is a state machine,
// with no clock, goroutine or connection of its own.
//
// Contributions are merged up a tree, whose root decides, and the decision comes down.
// A member has its answer as soon as the decision arrives, but keeps it, and gives it
// to any neighbor that a death brings it. So a new root hears of an earlier decision in
// place of a contribution. Confirmations then go up, and permission to forget it comes down.
// The first half follows Herault et al., "Practical scalable consensus for
// pseudo-synchronous distributed systems" (SC 2015).
//
// Needs: messages between two living members arrive, in order. A member that is
// reported lost is gone for good, and each loss of a watched member is reported.
// Cost, when none of p members is lost: an answer after 2⌈log₂ p⌉ steps, and 4(p-1)
// messages in all.
package consensus

import "slices"

// Kind is the type of a message.
type Kind uint8

// The kinds of message.
const (
	Contribute Kind = iota // to the parent: the merged value of a subtree
	Decide                 // to any neighbor: the decision
	Confirm                // to the parent: a whole subtree has the decision
	Forget                 // to any neighbor: every living member has it
)

// Network is how a member reaches the others. Its methods must not call the agreement.
type Network interface {
	// Send sends a message. The value is nil unless the kind has one.
	Send(to int32, kind Kind, value *Value)
	// Watch asks for a call of Lose if member is or becomes lost. It may be repeated.
	Watch(member int32)
}

// Agreement is one member's state. Members are numbered from 0.
type Agreement struct {
	self, size int32
	network    Network

	// known is the merge of all contributions so far. Its Lost shapes the tree.
	known     Value
	decision  *Value
	forgotten bool
	neighbors []neighbor // past and present, in the order met
}

// neighbor is what has passed between this member and another.
type neighbor struct {
	member                             int32
	contributed, confirmed             bool // it has, to this member
	sentContribution, sentConfirmation bool
	hasDecision                        bool
}

// Start begins an agreement with this member's contribution.
func Start(self, size int32, contribution Value, network Network) *Agreement {
	a := &Agreement{self: self, size: size, network: network, known: contribution}
	a.advance()
	return a
}

// Decision returns the agreed value, or nil until there is one.
func (a *Agreement) Decision() *Value { return a.decision }

// Forgotten reports whether no member needs this one any more. Drop the agreement then,
// and answer its later messages as [AnswerUnknown] says.
func (a *Agreement) Forgotten() bool { return a.forgotten }

// AnswerUnknown says what to do with a message for an agreement that a member does not
// have: keep it for one that is yet to start, or answer Forget for one that is over.
func AnswerUnknown(kind Kind) (keep, forget bool) {
	return kind == Contribute, kind == Decide || kind == Confirm
}

// Lose reports lost members.
func (a *Agreement) Lose(losses Losses) {
	a.known.Losses = a.known.Union(losses)
	a.advance()
}

// Receive takes a message.
func (a *Agreement) Receive(from int32, kind Kind, value *Value) {
	if a.forgotten || a.known.Lost.Has(from) {
		return
	}
	switch n := a.neighbor(from); kind {
	case Contribute:
		n.contributed, a.known = true, a.known.merge(value)
	case Decide:
		if n.hasDecision = true; a.decision == nil {
			a.decision, a.known.Losses = value, a.known.Union(value.Losses)
		}
	case Confirm:
		n.confirmed, n.hasDecision = true, true
	case Forget:
		n.hasDecision = false // it needs no answer
		a.forget()
	}
	a.advance()
}

// Awaited returns the members whose message this one needs in order to decide.
func (a *Agreement) Awaited() (members []int32) {
	if a.decision != nil {
		return nil
	}
	parent, children := a.tree()
	members = slices.DeleteFunc(children, func(child int32) bool { return a.neighbor(child).contributed })
	if len(members) == 0 {
		return []int32{parent}
	}
	return members
}

// advance sends whatever the present state calls for and has not yet been sent.
func (a *Agreement) advance() {
	if a.forgotten {
		return
	}
	parent, children := a.tree()
	allContributed, allConfirmed := true, true
	for _, child := range children {
		n := a.neighbor(child)
		allContributed, allConfirmed = allContributed && n.contributed, allConfirmed && n.confirmed
	}
	if parent != none {
		a.neighbor(parent)
	}

	switch {
	case a.decision != nil || !allContributed:
	case parent == none:
		a.decision = new(a.known)
	case !a.neighbor(parent).sentContribution:
		a.neighbor(parent).sentContribution = true
		a.network.Send(parent, Contribute, new(a.known))
	}
	if a.decision == nil {
		return
	}

	for i := range a.neighbors {
		if n := &a.neighbors[i]; !n.hasDecision && !a.known.Lost.Has(n.member) {
			n.hasDecision = true
			a.network.Send(n.member, Decide, a.decision)
		}
	}
	switch {
	case !allConfirmed:
	case parent == none:
		a.forget()
	case !a.neighbor(parent).sentConfirmation:
		a.neighbor(parent).sentConfirmation = true
		a.network.Send(parent, Confirm, nil)
	}
}

func (a *Agreement) forget() {
	a.forgotten = true
	for _, n := range a.neighbors {
		if n.hasDecision && !a.known.Lost.Has(n.member) {
			a.network.Send(n.member, Forget, nil)
		}
	}
}

// neighbor returns the record of a member, which is valid until the next call.
func (a *Agreement) neighbor(member int32) *neighbor {
	i := slices.IndexFunc(a.neighbors, func(n neighbor) bool { return n.member == member })
	if i < 0 {
		i, a.neighbors = len(a.neighbors), append(a.neighbors, neighbor{member: member})
		a.network.Watch(member)
	}
	return &a.neighbors[i]
}
