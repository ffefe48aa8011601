package match

import (
	"slices"

	"github.com/mica-mpi/mica/framework/btl"
)

// queuedFrame is a frame that waits its turn, or a run of data frames.
type queuedFrame struct {
	header btl.Header
	// A control frame has words or text; an eager or data frame has an op.
	words       words
	hasWords    bool
	text        []byte
	op          *op
	offset, end int // of the data still to go
	next        *queuedFrame
}

// stagedFragmentBytes bounds a data frame that has to be packed first, so that it
// is still in the cache when the btl copies it.
const stagedFragmentBytes = 64 << 10

func (m *Matcher) queueFrame(p *peer) *queuedFrame {
	f := m.freeFrames
	if f == nil {
		f = new(queuedFrame)
	}
	m.freeFrames, f.next = f.next, nil
	if p.backlog == nil {
		p.backlog = f
	} else {
		p.backlogTail.next = f
	}
	p.backlogTail = f
	m.stats.Backlog++
	if !p.listed {
		p.listed, m.pollDue = true, true
		m.backlogged = append(m.backlogged, p)
	}
	return f
}

// dequeueFrame drops the head of p's backlog, and returns its op.
func (m *Matcher) dequeueFrame(p *peer) *op {
	f := p.backlog
	o := f.op
	p.backlog = f.next
	m.stats.Backlog--
	// What a flood leaves behind goes to the collector.
	if m.stats.Backlog < 1024 {
		*f = queuedFrame{next: m.freeFrames}
		m.freeFrames = f
	}
	return o
}

// sendControl sends a frame whose payload is w, or empty if w is nil.
func (m *Matcher) sendControl(p *peer, header btl.Header, w *words) {
	if p.failure != nil {
		return
	}
	if p.backlog == nil {
		var payload []byte
		if w != nil {
			payload = w.encode(&m.words)
		}
		if m.header = header; p.endpoint.Send(&m.header, payload, false) {
			return
		}
	}
	f := m.queueFrame(p)
	if f.header, f.hasWords = header, w != nil; w != nil {
		f.words = *w
	}
	m.flush(p)
}

func (m *Matcher) flushBacklogs() (worked bool) {
	for _, p := range m.backlogged {
		worked = m.flush(p) || worked
	}
	m.backlogged = slices.DeleteFunc(m.backlogged, func(p *peer) bool {
		p.listed = p.backlog != nil
		return !p.listed
	})
	return worked
}

// flush sends from p's backlog until the btl refuses.
func (m *Matcher) flush(p *peer) (worked bool) {
	for f := p.backlog; f != nil; f = p.backlog {
		kind := typeOf(&f.header)
		payload := m.payloadOf(p, f)
		if !p.endpoint.Send(&f.header, payload, f.next != nil) {
			break
		}
		worked = true
		if kind == dataFrame {
			if f.offset += len(payload); f.offset < f.end {
				f.header[1] = uint64(f.offset)
				continue
			}
		}
		switch o := m.dequeueFrame(p); kind {
		case eagerFrame:
			m.finish(o, nil)
		case dataFrame:
			o.item.pending--
			m.settleSend(p, o)
		}
	}
	return worked
}

func (m *Matcher) payloadOf(p *peer, f *queuedFrame) []byte {
	switch {
	case f.hasWords:
		return f.words.encode(&m.words)
	case f.op == nil:
		return f.text
	case typeOf(&f.header) == eagerFrame:
		return m.packed(&f.op.item.Post, 0, f.op.item.Data.Bytes)
	}
	bytes := min(f.end-f.offset, p.transport.MaxPayload)
	if _, contiguous := f.op.item.memory(); !contiguous {
		bytes = min(bytes, stagedFragmentBytes)
	}
	return m.packed(&f.op.item.Post, f.offset, bytes)
}
