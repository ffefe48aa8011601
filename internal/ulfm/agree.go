package ulfm

import (
	"slices"

	"github.com/mica-mpi/mica/internal/consensus"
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
		if member < 0 || loss.state == finalizing && a == a.layer.final {
			continue
		}
		if lost = append(lost, member); loss.state != silent {
			proved = append(proved, member)
		}
		if a.layer.states[loss.rank] == finalizing {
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
