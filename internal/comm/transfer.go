package comm

import (
	"math"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// ProcNull is the peer that is no rank.
const ProcNull = -32762

// Transfer is the state behind a coll.Transfer.
type Transfer struct {
	record  request.Record
	outcome request.Outcome
	task    progress.Task
	call    *Call
	done    func(error)
}

func (t *Transfer) run() {
	c, err := t.call, t.record.Err
	if err != nil {
		err = c.fail(err)
	}
	c.transfers--
	c.settle()
	t.done(err)
}

// describe fills in p, or says what is wrong with a component's arguments.
func (c *Call) describe(p *match.Post, kind match.Kind, peer, tag int, data *datatype.Span) error {
	p.Peer = c.Comm.WorldRank(peer)
	if p.Peer < 0 || uint(tag) > math.MaxInt32 || data.Offset < 0 || data.Bytes < 0 || data.Bytes > data.Buffer.Len()-data.Offset {
		return errs.New(errs.ErrArg, "a component posted a bad transfer: peer %d, tag %d, %d bytes at %d of %d",
			peer, tag, data.Bytes, data.Offset, data.Buffer.Len())
	}
	p.Context, p.Call, p.Source, p.Tag = c.Comm.Context, c.Sequence, p.Peer, int32(tag)
	if p.Kind, p.Signature = kind, c.expected; kind.IsSend() {
		p.Source, p.Signature = c.Comm.Local[c.Comm.Rank], c.sent
	}
	if c.labelling != ByCall {
		p.Signature = c.relabel(p.Signature, peer, data.Buffer)
	}
	p.Source, p.Tag = p.Source^sourceMask(c.mask), p.Tag^tagMask(c.mask)
	p.Data.Buffer, p.Data.Offset, p.Data.Bytes = data.Buffer, data.Offset, data.Bytes
	return nil
}

// PostSend starts a send inside the engine.
func (c *Call) PostSend(t *Transfer, peer, tag int, data *datatype.Span, synchronous, busy bool, done func(error)) {
	kind := match.Send
	if synchronous {
		kind = match.SynchronousSend
	}
	c.post(t, kind, busy, peer, tag, data, done)
}

// SendAtOnce does a whole send inside the engine, if that takes no waiting. If it
// reports false, PostSend must follow, since a btl may hold a part of the frame.
func (c *Call) SendAtOnce(peer, tag int, data *datatype.Span) bool {
	comm := c.Comm
	if c.root.cause != nil || c.ended || peer == ProcNull {
		return false
	}
	// Fast path: contiguous data needs no Post.
	if memory, plain := c.plainMemory(peer, tag, data); plain {
		key := match.Envelope{Context: comm.Context, Call: c.Sequence, Source: comm.Local[comm.Rank] ^ sourceMask(c.mask), Tag: int32(tag) ^ tagMask(c.mask)}
		if comm.Matcher.SendBytes(comm.Local[peer], &key, c.sent, memory) {
			return true
		}
	}
	var p match.Post
	return c.describe(&p, match.Send, peer, tag, data) == nil && comm.Matcher.SendAtOnce(&p)
}

// ReceiveAtOnce does a whole receive inside the engine, if its message has arrived.
func (c *Call) ReceiveAtOnce(peer, tag int, data *datatype.Span) bool {
	comm := c.Comm
	if !comm.Matcher.HasUnexpected() || c.root.cause != nil || c.ended {
		return false
	}
	memory, plain := c.plainMemory(peer, tag, data)
	if !plain {
		return false
	}
	key := match.Envelope{Context: comm.Context, Call: c.Sequence, Source: comm.Local[peer] ^ sourceMask(c.mask), Tag: int32(tag) ^ tagMask(c.mask)}
	return comm.Matcher.ReceiveBytes(&key, c.expected, memory)
}

// plainMemory returns the bytes of a valid transfer of contiguous data, within the
// group, that has the call's own label.
func (c *Call) plainMemory(peer, tag int, data *datatype.Span) (_ []byte, plain bool) {
	memory, _ := data.Buffer.Contiguous()
	if uint(peer) < uint(len(c.Comm.Local)) && uint(tag) <= math.MaxInt32 && c.labelling == ByCall &&
		uint(data.Offset) <= uint(len(memory)) && uint(data.Bytes) <= uint(len(memory)-data.Offset) {
		return memory[data.Offset:][:data.Bytes], true
	}
	return nil, false
}

// PostRecv starts a receive inside the engine.
func (c *Call) PostRecv(t *Transfer, peer, tag int, data *datatype.Span, done func(error)) {
	c.post(t, match.Recv, false, peer, tag, data, done)
}

func (c *Call) post(t *Transfer, kind match.Kind, busy bool, peer, tag int, data *datatype.Span, done func(error)) {
	if t.record.Outcome != &t.outcome { // it is new, or has been copied
		t.task.Run, t.record.Outcome = t.run, &t.outcome
	}
	t.call, t.done = c, done
	var p match.Post
	p.Then, p.Busy = &t.task, busy
	c.transfers++
	err := c.root.cause
	if c.ended && !c.Persistent && err == nil {
		err = c.misuse("posted a transfer after its call had finished")
	}
	if err == nil && peer != ProcNull {
		if err = c.describe(&p, kind, peer, tag, data); err == nil {
			c.Comm.Matcher.StartInside(&t.record, &p)
			return
		}
	}
	t.record.Err = err
	c.Comm.Engine.Defer(&t.task)
}

// Exchange sends and receives from outside the engine, and waits for both.
func (c *Call) Exchange(to int, send datatype.Span, from int, recv datatype.Span, tag int) error {
	var s, r match.Post
	var err error
	if to != ProcNull {
		err = c.describe(&s, match.Send, to, tag, &send)
	}
	if from != ProcNull && err == nil {
		err = c.describe(&r, match.Recv, from, tag, &recv)
	}
	switch matcher := c.Comm.Matcher; {
	case err != nil || to == ProcNull && from == ProcNull:
	case c.ofModule && from != ProcNull && c.Comm.blockingChild.Load() != nil:
		return c.exchangeWithinChild(s, r, to != ProcNull)
	case to == ProcNull:
		_, err = matcher.Perform(&r)
	case from == ProcNull:
		_, err = matcher.Perform(&s)
	default:
		_, err = matcher.Exchange(&s, &r)
	}
	if err != nil {
		c.abandonFromOutside(err)
	}
	return err
}

func (c *Call) abandonFromOutside(err error) { c.Comm.Engine.Do(func() { c.Abandon(err) }) }
