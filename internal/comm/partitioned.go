package comm

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Partitioned is one end of a partitioned transfer, and a request.Startable.
//
// The two ends share a call of their own, so their messages match no others. The first run
// begins with a head, which says how the sender has cut the data. Each of the sender's
// partitions is then one message, straight into the receiver's buffer. A failure lasts for
// all later runs.
type Partitioned struct {
	comm       *Comm
	post       match.Post // of all the data
	partitions int
	result     request.Result
	// ready has, for each of a sender's partitions, whether it is not due in this run.
	ready []atomic.Bool
	// missing has the bytes that each of a receiver's partitions still lacks.
	missing []atomic.Int64
	freed   atomic.Bool

	// Guarded by the engine.
	record   *request.Record // nil between runs
	head     partitionHead
	headPost posted
	// watch is a receive that nothing matches. It tells a sender of failures while it waits for Ready.
	watch             posted
	messages          []posted // nil until the head is posted or has come
	unready, inFlight int
	failure           error
}

type partitionHead struct{ partitions, bytes, signature int64 }

// The messages of a transfer differ in the source of their envelope.
const (
	headSource = iota
	watchSource
	firstPartitionSource
)

// NewPartitioned returns the end that p describes, as it would a send or receive of point to
// point. It pairs with the peer's that has the same tag and the same number of others before
// it. function names the call of both. Each receive reports result.
func (c *Comm) NewPartitioned(function uint8, p *match.Post, partitions int, result request.Result) *Partitioned {
	t := &Partitioned{comm: c, post: *p, partitions: partitions, result: result}
	from, to := p.Peer, c.Local[c.Rank]
	if p.Kind.IsSend() {
		from, to, t.ready = to, from, make([]atomic.Bool, partitions)
		for i := range t.ready {
			t.ready[i].Store(true)
		}
	} else {
		t.missing = make([]atomic.Int64, partitions)
	}
	series := mix(mix(mix(uint64(function), uint64(p.Tag)), uint64(from)), uint64(to))
	// A rank that sends to itself counts its two ends apart.
	t.post.Call = match.PairCall | namedNumber(function, mix(series, c.countInSeries(mix(series, uint64(p.Function)))))
	t.headPost.init(t.headDone)
	t.watch.init(t.done)
	c.Hold()
	return t
}

// IsSend reports which end t is.
func (t *Partitioned) IsSend() bool { return t.post.Kind.IsSend() }

// Partitions returns how many this end has.
func (t *Partitioned) Partitions() int { return t.partitions }

// Start begins a run.
func (t *Partitioned) Start(r *request.Record) error {
	for i := range t.missing {
		t.missing[i].Store(int64(max(t.post.Data.Bytes/t.partitions, 1))) // one that is never filled arrives as the run ends
	}
	t.comm.Engine.Go(func() {
		t.record, t.unready = r, len(t.ready)
		switch {
		case t.failure != nil || t.post.Peer == ProcNull:
		case t.IsSend():
			t.beginSend()
		case t.messages == nil:
			t.start(&t.headPost, match.Recv, headSource, datatype.Ptr(&t.head).Span())
		default:
			t.beginReceive()
		}
		t.settle()
	})
	// Only now, so that whatever Ready submits comes after the task above.
	for i := range t.ready {
		t.ready[i].Store(false)
	}
	return nil
}

func (t *Partitioned) start(o *posted, kind match.Kind, source int, data datatype.Span) {
	p := t.post
	p.Kind, p.Source, p.Data, p.Signature = kind, int32(source), data, 0
	t.inFlight++
	o.start(t.comm.Matcher, &p)
}

func (t *Partitioned) startMessage(i int) {
	bytes := int(t.head.bytes) / len(t.messages)
	t.start(&t.messages[i], t.post.Kind, firstPartitionSource+i, t.post.Data.Slice(i*bytes, bytes))
}

func (t *Partitioned) beginSend() {
	if t.messages == nil {
		t.messages = make([]posted, t.partitions)
		for i := range t.messages {
			t.messages[i].init(t.done)
		}
		t.head = partitionHead{int64(t.partitions), int64(t.post.Data.Bytes), int64(t.post.Signature)}
		t.start(&t.headPost, match.Send, headSource, datatype.Ptr(&t.head).Span())
	}
	t.start(&t.watch, match.Recv, watchSource, datatype.Span{})
}

// Ready sends a partition, or reports false if it is not due. Any goroutine may call it.
func (t *Partitioned) Ready(partition int) bool {
	if t.ready[partition].Swap(true) {
		return false
	}
	t.comm.Engine.Go(func() {
		if t.unready--; t.failure == nil && t.post.Peer != ProcNull {
			if t.startMessage(partition); t.unready == 0 {
				t.comm.Matcher.CancelInside(&t.watch.record)
			}
		}
		t.settle()
	})
	return true
}

func (t *Partitioned) headDone(err error) {
	if err == nil && !t.IsSend() {
		if err = t.acceptHead(); err == nil {
			t.messages = make([]posted, t.head.partitions)
			for i := range t.messages {
				t.messages[i].init(func(err error) { t.received(i, err) })
			}
			t.beginReceive()
		}
	}
	t.done(err)
}

// acceptHead checks that the data fits, and notes how much of it there is.
func (t *Partitioned) acceptHead() error {
	bytes, signature, room := int(t.head.bytes), typesig.Signature(t.head.signature), t.post.Data.Bytes
	switch {
	case !typesig.ContentOf(t.post.Data.Buffer.Type()).Accepts(signature, bytes):
		return errs.New(errs.ErrType, "the partitions from rank %d with tag %d hold %v, but the receive buffer holds %v",
			t.result.Source, t.result.Tag, signature, t.post.Signature)
	case bytes > room:
		return errs.New(errs.ErrTruncate, "the partitions from rank %d with tag %d have %d bytes in all, but the receive buffer has %d",
			t.result.Source, t.result.Tag, bytes, room)
	case bytes < room:
		t.result.Bytes, t.result.Count = bytes, request.Count(bytes, t.post.Data.Buffer.Type().Size())
	}
	return nil
}

func (t *Partitioned) beginReceive() {
	for i := range t.messages {
		t.startMessage(i)
	}
}

// received credits a message's bytes to the partitions of this end that it covers.
func (t *Partitioned) received(message int, err error) {
	theirs, ours := int(t.head.bytes)/len(t.messages), t.post.Data.Bytes/t.partitions
	for at, end := message*theirs, (message+1)*theirs; err == nil && at < end; {
		bytes := min(end-at, ours-at%ours)
		t.missing[at/ours].Add(-int64(bytes))
		at += bytes
	}
	t.done(err)
}

// Arrived reports whether a receiver's partition is whole. Any goroutine may call it.
func (t *Partitioned) Arrived(partition int) bool { return t.missing[partition].Load() == 0 }

func (t *Partitioned) done(err error) {
	if err != nil && !errors.Is(err, request.ErrCancelled) {
		t.failure = cmp.Or(t.failure, err)
		t.comm.Matcher.Abandon(t.post.Context, t.post.Call, t.failure)
		t.comm.Matcher.CancelInside(&t.watch.record)
	}
	t.inFlight--
	t.settle()
}

// settle ends the run if nothing of it is left.
func (t *Partitioned) settle() {
	if r := t.record; r != nil && t.inFlight == 0 && (t.unready == 0 || t.failure != nil) {
		if t.record, r.Result = nil, t.result; t.failure != nil {
			r.Result = request.Nothing
		}
		t.comm.Requests.Complete(r, t.failure)
	}
}

// Cancel refuses.
func (*Partitioned) Cancel(*request.Record) error {
	return errors.New("a partitioned transfer cannot be cancelled")
}

// Free lets go of the communicator.
func (t *Partitioned) Free(r *request.Record) error {
	if !r.Event.Done() {
		return errors.New("a partitioned transfer cannot be freed while it runs; wait for it first")
	}
	if !t.freed.Swap(true) {
		t.comm.Release()
	}
	return nil
}
