package ulfm

import (
	"encoding/binary"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/consensus"
	"github.com/mica-mpi/mica/internal/progress"
)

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
