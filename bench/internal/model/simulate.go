package model

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// A Machine is the costs of a cluster, in seconds. Its switch is never the limit, nor is
// the bandwidth of a node's memory.
type Machine struct {
	Within, Across Level
	// LinkByte is the time of a byte on a node's link, which all its ranks share. Each
	// direction carries one message after another.
	LinkByte float64
	// BurstBytes is how much an idle link passes at no cost, as a token bucket does.
	BurstBytes int
	// CopyByte and ReduceByte are a core's time for a byte of a local step.
	CopyByte, ReduceByte float64
	// SharedCores, unless 0, is how many cores all ranks of all nodes have together.
	// Otherwise each has its own.
	SharedCores int
}

// A Level is the costs of a message within a node, or between two.
type Level struct {
	Latency float64
	// Overhead is a core's time for a message at each end, and Byte for a byte of it.
	// Within a node, a long message is copied by its receiver alone.
	Overhead, Byte float64
	// A message of more than EagerBytes waits for its receive to be posted.
	EagerBytes int
}

// Time returns the seconds from a common start until the last rank is done.
func (g *Graph) Time(m Machine) (float64, error) {
	s := &simulation{
		Graph: g, Machine: m, waiting: make([]int32, len(g.steps)), halfMet: make([]bool, len(g.steps)),
		cores: make([]float64, g.ranks), out: make([]float64, g.call.Nodes),
	}
	if m.SharedCores > 0 {
		s.cores = make([]float64, m.SharedCores)
	}
	for node := range s.out {
		s.out[node] = -s.burst()
	}
	s.in = slices.Clone(s.out)
	for id := range g.steps {
		if s.waiting[id] = g.steps[id].prerequisites; s.waiting[id] == 0 {
			s.at(0, done, int32(id))
		}
	}
	for len(s.events) > 0 {
		e := s.events.next()
		s.now = e.time
		s.handle(e)
	}
	if s.finished < len(g.steps) {
		return 0, fmt.Errorf("%d of %d steps wait for ever", len(g.steps)-s.finished, len(g.steps))
	}
	return s.now, nil
}

type simulation struct {
	*Graph
	Machine

	now      float64
	events   events
	issued   int
	finished int
	waiting  []int32 // of each step, its prerequisites that are not done
	halfMet  []bool  // of each receive, that it is posted or its message is there
	// These say when each core, and each node's link in one direction, is next free.
	cores, out, in []float64
}

// A phase is what happens to a step. All but done are a send's.
type phase uint8

const (
	done      phase = iota
	announced       // the receiver has the message or, if that is long, its header
	leaves          // for the sender's link
	arrives         // at the receiver's link
	landed          // a long message has passed that link
)

func (s *simulation) handle(e event) {
	step := &s.steps[e.step]
	switch e.phase {
	case done:
		s.finished++
		for _, next := range s.successorsOf(e.step) {
			if s.waiting[next]--; s.waiting[next] == 0 {
				s.start(next)
			}
		}
	case announced:
		s.meet(step.partner)
	case leaves:
		begin, end := s.cross(&s.out[s.call.nodeOf(int(step.rank))], step.bytes)
		copied := s.work(step.rank, s.Across.Byte*float64(step.bytes))
		if step.bytes > s.Across.EagerBytes {
			copied = max(copied, end)
		}
		s.at(copied, done, e.step)
		s.at(begin+s.Across.Latency, arrives, e.step)
	case arrives:
		receiver, next := s.steps[step.partner].rank, announced
		_, end := s.cross(&s.in[s.call.nodeOf(int(receiver))], step.bytes)
		if step.bytes > s.Across.EagerBytes {
			next = landed
		}
		s.at(max(end, s.work(receiver, s.Across.Byte*float64(step.bytes))), next, e.step)
	case landed:
		s.at(s.work(s.steps[step.partner].rank, s.Across.Overhead), done, step.partner)
	}
}

func (s *simulation) start(id int32) {
	step := &s.steps[id]
	bytes := float64(step.bytes)
	switch step.kind {
	case schedule.Receive:
		s.meet(id)
	case schedule.Reduce:
		s.at(s.work(step.rank, s.ReduceByte*bytes), done, id)
	case schedule.Send:
		s.send(id)
	default:
		s.at(s.work(step.rank, s.CopyByte*bytes), done, id)
	}
}

func (s *simulation) levelOf(message *step) *Level {
	if message.crosses {
		return &s.Across
	}
	return &s.Within
}

func (s *simulation) send(id int32) {
	step := &s.steps[id]
	switch l := s.levelOf(step); {
	case step.bytes > l.EagerBytes:
		s.at(s.work(step.rank, l.Overhead)+l.Latency, announced, id)
	case step.crosses:
		s.at(s.work(step.rank, l.Overhead), leaves, id)
	default:
		copied := s.work(step.rank, l.Overhead+l.Byte*float64(step.bytes))
		s.at(copied, done, id)
		s.at(copied+l.Latency, announced, id)
	}
}

// meet goes on once a receive is posted and its message announced, whichever is last.
func (s *simulation) meet(receive int32) {
	if s.halfMet[receive] = !s.halfMet[receive]; s.halfMet[receive] {
		return
	}
	rank, send := s.steps[receive].rank, s.steps[receive].partner
	step := &s.steps[send]
	switch l, long := s.levelOf(step), step.bytes > s.levelOf(step).EagerBytes; {
	case step.crosses && long:
		s.at(s.work(rank, l.Overhead)+l.Latency, leaves, send)
	case step.crosses:
		s.at(s.work(rank, l.Overhead), done, receive)
	default:
		copied := s.work(rank, l.Overhead+l.Byte*float64(step.bytes))
		if s.at(copied, done, receive); long {
			s.at(copied+l.Latency, done, send)
		}
	}
}

// work occupies a rank's core, and returns when that ends.
func (s *simulation) work(rank int32, seconds float64) float64 {
	if seconds == 0 {
		return s.now
	}
	core := int(rank)
	if s.SharedCores > 0 {
		core = slices.Index(s.cores, slices.Min(s.cores))
	}
	s.cores[core] = max(s.cores[core], s.now) + seconds
	return s.cores[core]
}

func (s *simulation) burst() float64 { return s.LinkByte * float64(s.BurstBytes) }

// cross occupies a link, and returns when a message's first and last bytes pass.
func (s *simulation) cross(free *float64, bytes int) (begin, end float64) {
	begin = max(*free, s.now-s.burst())
	*free = begin + s.LinkByte*float64(bytes)
	return max(begin, s.now), max(*free, s.now)
}

func (s *simulation) at(time float64, p phase, step int32) {
	s.issued++
	s.events.add(event{time, s.issued, step, p})
}
