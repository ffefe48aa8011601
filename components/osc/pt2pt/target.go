package pt2pt

import (
	"errors"
	"slices"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/osc"
)

// deferredBatch has found the part busy, or follows one that has.
type deferredBatch struct {
	origin, records int
	data            []byte
}

const retryDelay = 100 * time.Microsecond

func (w *window) onBatch(origin, records int, data []byte) {
	if w.serveDeferred(); len(w.deferred) > 0 || !w.serve(origin, records, data) {
		w.deferred = append(w.deferred, deferredBatch{origin, records, slices.Clone(data)})
		w.retrySoon()
	}
}

// serve applies a batch and replies, unless the part is busy.
func (w *window) serve(origin, records int, data []byte) (served bool) {
	c, end := w.component, len(data)-records*recordBytes
	if end < 0 {
		w.refuse(origin, errs.New(errs.ErrRange, "a batch of %d bytes cannot hold %d records", len(data), records))
		return true
	}
	c.operations = c.operations[:0]
	for record := range slices.Chunk(data[end:], recordBytes) {
		c.operations = append(c.operations, decodeRecord(record))
	}
	reply := c.newBuffer()
	var err error
	if reply.bytes, err = w.Serve(c.operations, data[:end], reply.bytes); err == nil {
		w.send(origin, resultMessage, 0, reply)
		return true
	}
	if errors.Is(err, errs.ErrRange) {
		reply.bytes = append(reply.bytes, err.Error()...)
		w.send(origin, rejectMessage, 0, reply)
		return true
	}
	if reply.done(nil); errors.Is(err, osc.ErrBusy) {
		return false
	}
	w.refuse(origin, err)
	return true
}

func (w *window) serveDeferred() {
	for len(w.deferred) > 0 && w.serve(w.deferred[0].origin, w.deferred[0].records, w.deferred[0].data) {
		w.deferred[0], w.deferred = deferredBatch{}, w.deferred[1:]
	}
}

func (w *window) retrySoon() {
	if w.retrying || len(w.deferred) == 0 {
		return
	}
	w.retrying = true
	time.AfterFunc(retryDelay, func() {
		w.component.env.Go(func() {
			w.retrying = false
			w.serveDeferred()
			w.retrySoon()
		})
	})
}
