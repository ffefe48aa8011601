package pt2pt

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
)

// maxQueued is how many incomplete accesses a link holds before Start waits.
const maxQueued = 2048

// link is an origin's way to one target. Callers only add to it, and leave the rest to advance.
type link struct {
	window *window
	target int
	// advanceFunc is advance, made once.
	advanceFunc func()
	// progress counts the replies and failures, for those who wait for room.
	progress atomic.Uint64

	// mu guards the rest. Its holder never waits.
	mu      sync.Mutex
	failure error
	// rejection is why a batch has had no effect, until a flush has reported that.
	rejection error
	// accesses are incomplete. The first sent of them are wholly in batches, and the first
	// urgent are to go without waiting for a full batch.
	accesses     queue[access]
	sent, urgent int
	unsentBytes  int
	completed    uint64
	// batches await their replies.
	batches queue[batch]
	flushes queue[flush]
	records []byte
	lockRequests
}

type access struct {
	unsent osc.Access
	// result is where the bytes that are still to be fetched go.
	result datatype.Span
}

type batch struct {
	ended       int // how many accesses it ends
	resultBytes int
}

type flush struct {
	completed uint64 // what link.completed must reach
	done      func(error)
}

func newLink(w *window, target int) *link {
	l := &link{window: w, target: target}
	l.advanceFunc = l.advance
	return l
}

func (l *link) err() error { return cmp.Or(l.window.Err(l.target), l.failure) }

// unlockAndAdvance is called outside the engine.
func (l *link) unlockAndAdvance() {
	l.mu.Unlock()
	l.window.component.env.Go(l.advanceFunc)
}

func (l *link) start(a *osc.Access) error {
	l.mu.Lock()
	for l.accesses.length == maxQueued && l.err() == nil {
		seen := l.progress.Load()
		l.urgent = maxQueued
		l.unlockAndAdvance()
		l.window.Await(func() bool { return l.progress.Load() != seen })
		l.mu.Lock()
	}
	if err := l.err(); err != nil {
		l.mu.Unlock()
		return err
	}
	*l.accesses.push() = access{*a, a.Result}
	if l.unsentBytes += recordBytes + a.Run.Len(); l.isBatchDue() {
		l.unlockAndAdvance()
	} else {
		l.mu.Unlock()
	}
	return nil
}

func (l *link) flush(done func(error)) {
	l.mu.Lock()
	l.urgent = l.accesses.length
	*l.flushes.push() = flush{l.completed + uint64(l.accesses.length), done}
	l.unlockAndAdvance()
}

func (l *link) isBatchDue() bool {
	return l.batches.length < l.window.maxBatches && (l.sent < l.urgent || l.unsentBytes >= l.window.batchBytes)
}

// advance sends what is due, and ends what is complete or has failed. It runs inside the
// engine, as all below do.
func (l *link) advance() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advanceLocked()
}

func (l *link) advanceLocked() {
	err := l.err()
	outcome := cmp.Or(err, l.rejection)
	for l.flushes.length > 0 && (err != nil || l.flushes.at(0).completed <= l.completed) {
		l.rejection = nil
		l.flushes.pop().done(outcome)
	}
	if err != nil {
		l.accesses, l.batches, l.sent, l.urgent, l.unsentBytes = queue[access]{}, queue[batch]{}, 0, 0, 0
		l.failLockRequests(err)
		l.notify()
		return
	}
	for l.isBatchDue() {
		l.sendBatch()
	}
	l.sendLockRequests()
}

func (l *link) notify() {
	l.progress.Add(1)
	l.window.Notify()
}

func (l *link) fail(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = cmp.Or(l.failure, cause)
	l.advanceLocked()
}

func (l *link) newBuffer() *buffer {
	b := l.window.component.newBuffer()
	b.link = l
	return b
}

func (l *link) sendBatch() {
	b, sentBefore, resultBytes := l.newBuffer(), l.sent, 0
	l.records = l.records[:0]
	for room := l.window.batchBytes - recordBytes; room > 0 && l.sent < l.accesses.length; {
		a := &l.accesses.at(l.sent).unsent
		piece := a.Cut(room)
		end := len(b.bytes)
		b.bytes = slices.Grow(b.bytes, piece.Data.Bytes)[:end+piece.Data.Bytes]
		piece.Data.Buffer.PackAt(b.bytes[end:], piece.Data.Offset)
		l.records = appendRecord(l.records, &piece.Operation)
		room, resultBytes = room-recordBytes-piece.Run.Len(), resultBytes+piece.Result.Bytes
		if l.unsentBytes -= piece.Run.Len(); a.Run.Len() == 0 {
			l.sent, l.unsentBytes = l.sent+1, l.unsentBytes-recordBytes
		}
	}
	b.bytes = append(b.bytes, l.records...)
	*l.batches.push() = batch{l.sent - sentBefore, resultBytes}
	l.window.send(l.target, batchMessage, len(l.records)/recordBytes, b)
}

// onResult deals the bytes of a reply among the oldest accesses.
func (l *link) onResult(fetched []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err() != nil || l.batches.length == 0 {
		return
	}
	ended, whole := l.batches.pop().ended, true
	for i := range min(ended+1, l.accesses.length) {
		result := &l.accesses.at(i).result
		n := min(len(fetched), result.Bytes)
		result.Buffer.UnpackAt(fetched[:n], result.Offset)
		*result, fetched = result.Slice(n, result.Bytes), fetched[n:]
		whole = whole && (i == ended || result.Bytes == 0)
	}
	if !whole || len(fetched) > 0 {
		l.failure = errs.New(errs.ErrRange, "the reply of rank %d does not fit what was asked", l.target)
	}
	l.complete(ended)
}

// onReject ends the oldest batch with nothing fetched.
func (l *link) onReject(reason []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err() != nil || l.batches.length == 0 {
		return
	}
	b := l.batches.pop()
	for i := range min(b.ended+1, l.accesses.length) {
		result := &l.accesses.at(i).result
		n := min(b.resultBytes, result.Bytes)
		*result, b.resultBytes = result.Slice(n, result.Bytes), b.resultBytes-n
	}
	l.rejection = cmp.Or(l.rejection, errs.New(errs.ErrRange, "rank %d rejects an access: %s", l.target, reason))
	l.complete(b.ended)
}

func (l *link) complete(ended int) {
	for range ended {
		l.accesses.pop()
	}
	l.sent, l.urgent, l.completed = l.sent-ended, max(l.urgent-ended, 0), l.completed+uint64(ended)
	if l.accesses.length+ended == maxQueued {
		l.notify()
	}
	l.advanceLocked()
}

func (l *link) describe() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch n := l.accesses.length; {
	case l.batches.length > 0:
		lines = append(lines, fmt.Sprintf("waits for rank %d to complete %d accesses", l.target, n))
	case n > 0:
		lines = append(lines, fmt.Sprintf("has not flushed %d accesses to rank %d", n, l.target))
	}
	if l.requests.length > 0 {
		lines = append(lines, fmt.Sprintf("waits for the lock of rank %d", l.target))
	}
	return lines
}
