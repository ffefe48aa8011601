package comm

import (
	"errors"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Sparse is an exchange in which no rank knows who sends to it. Each sends synchronously
// while it takes whatever comes, and then enters a barrier, after which every message has
// been matched. This is NBX, from Hoefler, Siebert and Lumsdaine, "Scalable communication
// protocols for dynamic sparse data exchange" (PPoPP 2010).
//
// The matcher has no wildcard within a call. So all the messages share one envelope, and
// each has its sender's rank in its signature, above the label.
type Sparse struct {
	call *Call
	room func(source, bytes int, label typesig.Label) datatype.Buffer

	// Guarded by the engine.
	probe            posted
	found            match.Found
	sends, receives  int // those in flight; the probe counts as a receive
	ending           bool
	allSent, allOver progress.Event
}

// Part is one message of a Sparse. Dest is a rank of the group that point to point addresses.
type Part struct {
	Dest int
	Data datatype.Buffer
}

// posted is an operation that reports to a function, inside the engine.
type posted struct {
	record  request.Record
	outcome request.Outcome
	task    progress.Task
}

func (o *posted) init(done func(error)) {
	o.record.Outcome, o.task.Run = &o.outcome, func() { done(o.outcome.Err) }
}

func (o *posted) start(m *match.Matcher, p *match.Post) {
	p.Then = &o.task
	m.StartInside(&o.record, p)
}

// StartSparse sends the parts, and returns once all are matched or one has failed. Until
// End, it receives each message into the buffer of that many bytes that room returns,
// inside the engine.
func (c *Comm) StartSparse(function uint8, parts []Part, room func(source, bytes int, label typesig.Label) datatype.Buffer) (*Sparse, error) {
	s := &Sparse{call: c.NamedCall(function), room: room, sends: len(parts) + 1}
	s.probe.init(s.probed)
	sends := make([]posted, len(parts))
	var firstPeer int
	if len(c.Remote) > 0 {
		firstPeer = len(c.Local)
	}
	var err error
	sent := func(sendErr error) {
		s.check(sendErr)
		if s.sends--; s.sends == 0 {
			err = s.call.cause
			c.Engine.Complete(&s.allSent)
		}
	}
	c.Engine.Go(func() {
		for i, part := range parts {
			p := s.post(match.SynchronousSend, c.WorldRank(firstPeer+part.Dest), part.Data)
			p.Signature = typesig.Signature(c.Rank << typesig.LabelBits).WithLabel(typesig.Moved(typesig.ContentOf(part.Data.Type()).Kind))
			sends[i].init(sent)
			sends[i].start(c.Matcher, &p)
		}
		s.startProbe()
		sent(nil)
	})
	c.Engine.Await(&s.allSent)
	return s, err
}

func (s *Sparse) post(kind match.Kind, peer int32, data datatype.Buffer) match.Post {
	return match.Post{Envelope: match.Envelope{Context: s.call.Comm.Context, Call: s.call.Sequence}, Kind: kind, Peer: peer, Data: data.Span()}
}

func (s *Sparse) startProbe() {
	p := s.post(match.MatchedProbe, match.AnySource, datatype.Buffer{})
	p.Found = &s.found
	s.receives++
	s.probe.start(s.call.Comm.Matcher, &p)
}

func (s *Sparse) probed(err error) {
	if err == nil {
		signature := s.found.Signature
		p := s.post(match.MatchedRecv, match.AnySource, s.room(int(signature>>typesig.LabelBits), s.probe.outcome.Bytes, signature.Label()))
		p.Found, p.Signature = &s.found, signature
		receive := new(posted)
		receive.init(s.received)
		s.receives++
		if receive.start(s.call.Comm.Matcher, &p); !s.ending && s.call.cause == nil {
			s.startProbe()
		}
	}
	s.received(err)
}

func (s *Sparse) received(err error) {
	s.check(err)
	if s.receives--; s.receives == 0 {
		s.call.Comm.Engine.Complete(&s.allOver)
	}
}

func (s *Sparse) check(err error) {
	if err != nil && !errors.Is(err, request.ErrCancelled) {
		s.call.Abandon(err)
	}
}

// End follows the barrier, whose error it is given. It waits for the messages that are on
// their way, and returns the first error of all.
func (s *Sparse) End(barrierErr error) (err error) {
	c := s.call.Comm
	c.Engine.Go(func() {
		s.ending = true
		s.check(barrierErr)
		c.Matcher.CancelInside(&s.probe.record)
	})
	c.Engine.Await(&s.allOver)
	c.Engine.Do(func() { err = s.call.cause })
	return err
}
