package consensus

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// simulation runs one agreement, and lets a seeded generator choose each next event: a
// member starts, a message arrives, a member dies or hears of a loss, or the network is cut.
type simulation struct {
	random  *rand.Rand
	members []*member
	// flaw, if not nil, tampers with a member before it hears of a loss.
	flaw func(a *Agreement, lost int32)

	deathsAt []int // the steps at which a member dies
	cutAt    int   // the step at which the sides are parted; negative for never
	isCut    bool
	messages int
}

type member struct {
	*simulation
	self      int32
	side      bool
	dead      bool
	started   bool
	agreement *Agreement  // nil before the start, and once forgotten
	early     []message   // before the start
	inbox     [][]message // by sender
	unheard   []int32     // watched, and not yet reported lost
	losses    Losses

	decision  *Value
	depth     int // the longest chain of messages so far
	decidedAt int // that, at the decision
}

type message struct {
	from    int32
	kind    Kind
	encoded []byte
	depth   int
}

func newSimulation(seed uint64, size, deaths int, cut bool) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), cutAt: -1}
	for self := range int32(size) {
		s.members = append(s.members, &member{simulation: s, self: self, side: s.random.IntN(2) == 0, inbox: make([][]message, size)})
	}
	for range deaths {
		s.deathsAt = append(s.deathsAt, s.random.IntN(6*size))
	}
	if cut {
		s.cutAt = s.random.IntN(4 * size)
	}
	return s
}

func (m *member) Send(to int32, kind Kind, value *Value) {
	sent := message{from: m.self, kind: kind, depth: m.depth + 1}
	if value != nil {
		sent.encoded = value.Append(nil)
	}
	m.messages++
	m.members[to].inbox[m.self] = append(m.members[to].inbox[m.self], sent)
}

func (m *member) Watch(other int32) { m.unheard = append(m.unheard, other) }

func (m *member) start() {
	m.started = true
	own := Value{Flags: [2]uint64{^(1 << (m.self % 64)), ^uint64(0)}, Least: uint64(m.self), Losses: m.losses}
	m.agreement = Start(m.self, int32(len(m.members)), own, m)
	m.settle()
	for _, early := range m.early {
		m.receive(early)
	}
}

func (m *member) receive(in message) {
	m.depth = max(m.depth, in.depth)
	if m.agreement == nil {
		if keep, forget := AnswerUnknown(in.kind); keep && !m.started {
			m.early = append(m.early, in)
		} else if forget {
			m.Send(in.from, Forget, nil)
		}
		return
	}
	var value *Value
	if in.encoded != nil {
		value = Decode(in.encoded)
	}
	m.agreement.Receive(in.from, in.kind, value)
	m.settle()
}

func (m *member) lose(other int32) {
	m.unheard = slices.DeleteFunc(m.unheard, func(x int32) bool { return x == other })
	loss := Losses{Lost: Set{other}}
	if !m.isPartedFrom(other) {
		loss.Proved = loss.Lost
	}
	if m.losses = m.losses.Union(loss); m.agreement != nil {
		if m.flaw != nil {
			m.flaw(m.agreement, other)
		}
		m.agreement.Lose(loss)
		m.settle()
	}
}

func (m *member) settle() {
	if m.decision == nil {
		m.decision, m.decidedAt = m.agreement.Decision(), m.depth
	}
	if m.agreement.Forgotten() {
		m.agreement = nil
	}
}

func (m *member) isPartedFrom(other int32) bool { return m.isCut && m.side != m.members[other].side }

// events returns what may happen next to a living member.
func (m *member) events() (events []func()) {
	if !m.started {
		events = append(events, m.start)
	}
	for from, queue := range m.inbox {
		if len(queue) > 0 && !m.isPartedFrom(int32(from)) {
			events = append(events, func() {
				m.inbox[from] = queue[1:]
				m.receive(queue[0])
			})
		}
	}
	for _, other := range m.unheard {
		if m.members[other].dead || m.isPartedFrom(other) {
			events = append(events, func() { m.lose(other) })
		}
	}
	return events
}

// kill ends a member, most often one near the root, and loses some of its last messages.
func (s *simulation) kill() {
	living := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.dead })
	if len(living) == 0 {
		return
	}
	victim := living[s.random.IntN(1+s.random.IntN(len(living)))]
	victim.dead = true
	for _, m := range living {
		queue := m.inbox[victim.self]
		m.inbox[victim.self] = queue[:s.random.IntN(len(queue)+1)]
		if s.random.IntN(4) == 0 { // a rank may also hear of a death that it does not watch for
			m.Watch(victim.self)
		}
	}
}

// run goes on until nothing more can happen, and then checks the outcome.
func (s *simulation) run() error {
	for step := 0; ; step++ {
		for _, at := range s.deathsAt {
			if at == step {
				s.kill()
			}
		}
		s.isCut = s.isCut || step == s.cutAt
		var events []func()
		for _, m := range s.members {
			if !m.dead {
				events = append(events, m.events()...)
			}
		}
		if len(events) == 0 {
			return s.check()
		}
		events[s.random.IntN(len(events))]()
	}
}

var errDisagreement = errors.New("survivors disagree")

func (s *simulation) check() error {
	living := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.dead })
	for _, m := range living {
		for _, other := range living {
			if err := m.compare(other); err != nil {
				return err
			}
		}
	}
	for _, m := range living {
		if err := m.checkAlone(); err != nil {
			return fmt.Errorf("member %d %w", m.self, err)
		}
	}
	return nil
}

func (m *member) compare(other *member) error {
	if m.decision == nil || other.decision == nil || bytes.Equal(m.decision.Append(nil), other.decision.Append(nil)) {
		return nil
	}
	if !m.isPartedFrom(other.self) {
		return fmt.Errorf("%w: member %d decided %+v, and member %d %+v", errDisagreement, m.self, *m.decision, other.self, *other.decision)
	}
	if m.goesOnWithoutOtherSide() && other.goesOnWithoutOtherSide() {
		return fmt.Errorf("both sides go on: with %+v, and with %+v", *m.decision, *other.decision)
	}
	return nil
}

func (m *member) goesOnWithoutOtherSide() bool {
	return m.decision.HasQuorum(len(m.members)) &&
		!slices.ContainsFunc(m.members, func(x *member) bool { return m.isPartedFrom(x.self) && !m.decision.Lost.Has(x.self) })
}

func (m *member) checkAlone() error {
	switch {
	case m.decision == nil:
		return errors.New("never decides")
	case m.agreement != nil:
		return errors.New("never forgets")
	}
	for _, other := range m.members {
		switch lost := m.decision.Lost.Has(other.self); {
		case lost && !other.dead && !m.isPartedFrom(other.self):
			return fmt.Errorf("takes member %d for lost", other.self)
		case !lost && (m.decision.Flags[0]&(1<<(other.self%64)) != 0 || m.decision.Least > uint64(other.self)):
			return fmt.Errorf("decided without member %d", other.self)
		}
	}
	return nil
}
