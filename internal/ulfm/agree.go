package ulfm

import (
	"encoding/binary"
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/consensus"
	"github.com/mica-mpi/mica/internal/progress"
)

// agreementID is a hash of a communicator's ID and an agreement's place among its others.
type agreementID uint64

type agreements struct {
	running map[agreementID]*agreement
	// early has the contributions to agreements that this rank has yet to start.
	early map[agreementID][]contribution
	final *agreement // Finalize's
}

type contribution struct {
	from  int32
	value *consensus.Value
}

func (a *agreements) initAgreements() {
	a.running, a.early = map[agreementID]*agreement{}, map[agreementID][]contribution{}
}

// agreement joins a consensus.Agreement to the rank's messages and losses.
type agreement struct {
	layer      *Layer
	comm       *Comm // nil for Finalize's
	id         agreementID
	members    []int32 // as world ranks
	self       int32
	state      *consensus.Agreement
	lossesSeen int                           // how many of Layer.losses the state has been told
	done       func(*consensus.Value, error) // nil once it has been called
}

// start begins a, with the losses so far added to its contribution.
func (a *agreement) start(value consensus.Value) {
	l := a.layer
	if l.stopped != nil {
		a.end(nil, l.stopped)
		return
	}
	l.running[a.id], value.Losses = a, a.newLosses()
	a.state = consensus.Start(a.self, int32(len(a.members)), value, a)
	for _, early := range l.early[a.id] {
		a.state.Receive(early.from, consensus.Contribute, early.value)
	}
	delete(l.early, a.id)
	a.settle()
}

func (a *agreement) newLosses() consensus.Losses {
	lost := a.comm.absentMembers()
	proved, left := slices.Clone(lost), slices.Clone(lost)
	for _, loss := range a.layer.losses[a.lossesSeen:] {
		member := int32(slices.Index(a.members, loss.rank))
		if member < 0 || loss.fate == finalizing && a == a.layer.final {
			continue
		}
		if lost = append(lost, member); loss.fate != silent {
			proved = append(proved, member)
		}
		if a.layer.fates[loss.rank] == finalizing {
			left = append(left, member)
		}
	}
	a.lossesSeen = len(a.layer.losses)
	return consensus.Losses{Lost: consensus.SetOf(lost...), Proved: consensus.SetOf(proved...), Left: consensus.SetOf(left...)}
}

func (l *Layer) tellAgreements() {
	for _, a := range l.running {
		if losses := a.newLosses(); len(losses.Lost) > 0 {
			a.state.Lose(losses)
			a.settle()
		}
	}
}

// Send implements consensus.Network.
func (a *agreement) Send(to int32, kind consensus.Kind, value *consensus.Value) {
	a.layer.sendAgreementMessage(int(a.members[to]), a.id, a.self, to, kind, value)
}

// Watch implements consensus.Network.
func (a *agreement) Watch(member int32) { a.layer.peers.Connect(int(a.members[member])) }

// An agreement's message has in its header the kind, the members that send and receive it,
// and the ID. Its data is the value.
const memberBits = 24

func (l *Layer) sendAgreementMessage(rank int, id agreementID, from, to int32, kind consensus.Kind, value *consensus.Value) {
	var data []byte
	if value != nil {
		data = value.Append(nil)
	}
	members := uint64(from)<<memberBits | uint64(to)
	l.messenger.Send(rank, [2]uint64{members<<8 | uint64(firstAgreementMessage+kind), uint64(id)}, data, nil)
}

func (l *Layer) onAgreementMessage(rank int, header [2]uint64, data []byte) {
	id, kind := agreementID(header[1]), consensus.Kind(header[0])-firstAgreementMessage
	from, to := int32(header[0]>>(8+memberBits)), int32(header[0]>>8&(1<<memberBits-1))
	var value *consensus.Value
	if len(data) > 0 {
		value = consensus.Decode(data)
	}
	if a := l.running[id]; a != nil {
		a.state.Receive(from, kind, value)
		a.settle()
	} else if keep, forget := consensus.AnswerUnknown(kind); keep {
		l.early[id] = append(l.early[id], contribution{from, value})
	} else if forget {
		l.sendAgreementMessage(rank, id, to, from, consensus.Forget, nil)
	}
}

// settle follows each event.
func (a *agreement) settle() {
	if a.state.Forgotten() {
		delete(a.layer.running, a.id)
	}
	decision := a.state.Decision()
	if decision == nil || a.done == nil {
		return
	}
	agreed := report{source: "as the survivors have agreed", toAll: true}
	for _, member := range decision.Lost {
		switch {
		case !decision.Proved.Has(member):
			agreed.losses = append(agreed.losses, loss{a.members[member], silent})
		case !decision.Left.Has(member):
			agreed.losses = append(agreed.losses, loss{a.members[member], dead})
		}
	}
	a.layer.actOnLosses(agreed)
	a.end(decision, nil)
}

func (a *agreement) end(decision *consensus.Value, err error) {
	if done := a.done; done != nil {
		a.done = nil
		done(decision, err)
	}
}

// awaited returns the world ranks that a waits for.
func (a *agreement) awaited() (ranks []int32) {
	for _, member := range a.state.Awaited() {
		ranks = append(ranks, a.members[member])
	}
	return ranks
}

// Turn is a call's place among a communicator's agreements. All members take their turns
// in one order. A call may hold several agreements, one after another.
type Turn struct {
	comm    *Comm
	purpose Purpose
	number  uint64
	rounds  uint64
}

// Purpose is the call that takes a turn, as one bit. All members must have the same.
type Purpose uint64

// The purposes.
const (
	ForAgree Purpose = 1 << iota
	ForShrink
	ForSurvive
)

// NextTurn returns the turn of the next call.
func (c *Comm) NextTurn(purpose Purpose) *Turn {
	return &Turn{comm: c, purpose: purpose, number: c.agreements.Add(1)}
}

// Vote is one rank's part in an agreement.
type Vote struct {
	Flags int
	// Context is proposed for a new communicator.
	Context uint64
	// Objection, if not nil, is made known to all.
	Objection *Objection
}

// Objection is an error that one rank has for the others.
type Objection struct {
	// Minor gives way to any that is not. Among the rest, the lowest member's is chosen.
	Minor bool
	Class errs.Code
	Text  string
}

const objectionHeadBytes, objectionTextBytes = 6, 1 << 10

func (o *Objection) encode(member int32) string {
	if o == nil {
		return ""
	}
	head := []byte{0}
	if o.Minor {
		head[0] = 1
	}
	head = append(binary.BigEndian.AppendUint32(head, uint32(member)), byte(o.Class))
	return string(head) + o.Text[:min(len(o.Text), objectionTextBytes)]
}

func decodeObjection(note string) *Objection {
	if note == "" {
		return nil
	}
	return &Objection{note[0] == 1, errs.Code(note[objectionHeadBytes-1]), note[objectionHeadBytes:]}
}

// Err returns the objection as an error.
func (o *Objection) Err() error { return errs.New(o.Class.Class(), "%s", o.Text) }

// Decision is the outcome of an agreement, the same on every survivor.
type Decision struct {
	// LocalFlags and RemoteFlags are the AND of each group's flags.
	LocalFlags, RemoteFlags int
	// Context is the least that was proposed.
	Context   uint64
	Objection *Objection
	// Lost has the peers that did not survive, in rising order.
	Lost []int
	// Unacknowledged is one of them that some survivor had not acknowledged, or -1.
	Unacknowledged int
}

// Start begins the turn's next agreement. done is called inside the engine. Its error is
// that the session has ended, that this rank is on a side that may not go on, or that the
// members' purposes differ.
func (t *Turn) Start(vote Vote, done func(Decision, error)) {
	c := t.comm
	t.rounds++
	a := &agreement{
		layer: c.layer, comm: c, members: c.members(), self: c.memberOf(c.rank),
		id: agreementID(hashID(uint64(hashID(uint64(c.id), t.number)), t.rounds)),
	}
	a.done = func(value *consensus.Value, err error) {
		if err != nil {
			done(Decision{}, err)
		} else {
			done(c.decisionOf(value))
		}
	}
	value := consensus.Value{Flags: [2]uint64{^uint64(0), ^uint64(0)}, Least: vote.Context, Note: vote.Objection.encode(a.self)}
	value.Flags[c.group()], value.Purposes = uint64(vote.Flags), uint64(t.purpose)
	c.layer.engine.Go(func() {
		var acknowledged []int32
		for _, peer := range c.failed[:c.acknowledged] {
			acknowledged = append(acknowledged, c.memberOf(peer))
		}
		value.Acknowledged = consensus.SetOf(acknowledged...)
		a.start(value)
	})
}

// Agree is Start, and waits.
func (t *Turn) Agree(vote Vote) (decision Decision, err error) {
	var over progress.Event
	engine := t.comm.layer.engine
	t.Start(vote, func(d Decision, e error) {
		decision, err = d, e
		engine.Complete(&over)
	})
	engine.Await(&over)
	return decision, err
}

// group returns 0 or 1, by the place of this rank's group in members.
func (c *Comm) group() int {
	if c.remoteComesFirst() {
		return 1
	}
	return 0
}

func (c *Comm) decisionOf(value *consensus.Value) (Decision, error) {
	d := Decision{
		LocalFlags: int(value.Flags[c.group()]), RemoteFlags: int(value.Flags[1-c.group()]),
		Context: value.Least, Objection: decodeObjection(value.Note), Unacknowledged: -1,
	}
	size := len(c.local) + len(c.remote)
	for peer := 0; peer < size && len(d.Lost) < len(value.Lost); peer++ {
		if member := c.memberOf(peer); value.Lost.Has(member) {
			if d.Lost = append(d.Lost, peer); d.Unacknowledged < 0 && !value.Acknowledged.Has(member) {
				d.Unacknowledged = peer
			}
		}
	}
	hasQuorum := value.HasQuorum(size)
	if len(value.Lost) > 0 {
		c.layer.noteQuorum(size, hasQuorum)
	}
	if !hasQuorum {
		return d, errs.New(errs.ErrProcFailed, "only %d of %d ranks are in touch, and the others may be alive beyond a cut link; "+
			"to go on takes more than half, or half with the lowest rank", size-len(d.Lost), size)
	}
	if value.Purposes == 0 {
		return d, errs.New(errs.ErrMismatch, "the ranks made different calls among Agree, Shrink and Survive; "+
			"a step of Survive that calls one must do so on every rank, even after an error")
	}
	return d, nil
}
