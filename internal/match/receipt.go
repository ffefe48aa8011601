package match

import (
	"errors"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/progress"
)

// Receipt is where an operation reports. It must stay put until its event is done.
//
// It is tiny because every request holds one, and collecting requests is much of
// what a small nonblocking call costs.
type Receipt struct {
	Event     progress.Event
	attention atomic.Uint32
	// Outcome is set before the operation starts, and is read only once it is done.
	*Outcome
}

// The bits of Receipt.attention.
const (
	awaited = 1 << iota
	reported
)

// MarkAwaited notes that somebody sleeps on the operation with no way to give up.
func (r *Receipt) MarkAwaited() { r.attention.Or(awaited) }

func (r *Receipt) isAwaited() bool { return r.attention.Load()&awaited != 0 }

// MarkReported notes that the owner is through with the operation, and reports
// whether that is news.
func (r *Receipt) MarkReported() bool { return r.attention.Or(reported)&reported == 0 }

// IsReported reports whether MarkReported has been called.
func (r *Receipt) IsReported() bool { return r.attention.Load()&reported != 0 }

// Renew readies a receipt that is done for another operation, while other
// goroutines may be looking at it.
func (r *Receipt) Renew() {
	r.Event.Reset()
	r.attention.Store(0)
}

// Outcome is how an operation ended. Receipts may share one that reports success, and
// nothing then writes to it: a receipt that ends otherwise gets another.
type Outcome struct {
	Result
	Err error
	op  *node[opState] // while pending; guarded by the engine
}

// NewOutcome returns an outcome for a receipt that has none.
func (m *Matcher) NewOutcome() *Outcome { return m.outcomes.Take() }

// Undefined is the Count of a message that holds no whole number of elements.
const Undefined = -32766

// Result is what a receive or probe got.
//
// It is small enough to stay in registers. The compiler copies a larger struct
// with wide loads, which stall if its fields have just been stored: on the paths of
// small messages, such structs go by pointer and are filled a field at a time.
type Result struct {
	Source, Tag int32
	Bytes       int
	Count       int // whole elements of the buffer
}

// Nothing is the Result of an operation that got no message.
var Nothing = Result{Source: AnySource, Tag: AnyTag}

// Outcomes that are not failures.
var (
	ErrCancelled = errors.New("cancelled")
	ErrNoMessage = errors.New("no message")
)

// Report completes a receipt for something other than a message. It never writes to
// the receipt's outcome, which may be shared.
func (m *Matcher) Report(r *Receipt, err error) {
	if err == nil && r.Err == nil {
		m.engine.Complete(&r.Event)
		return
	}
	r.Outcome = m.NewOutcome()
	m.report(r, nil, err)
}

func (m *Matcher) report(r *Receipt, then *progress.Task, err error) {
	r.Err = err
	if then != nil {
		m.engine.Defer(then)
		return
	}
	m.engine.Complete(&r.Event)
	if err != nil && !errors.Is(err, ErrCancelled) && !errors.Is(err, ErrNoMessage) {
		m.NoteFailure()
	}
}

// NoteFailure counts a failure, after its receipt is done, and has every wait for
// many look for it.
func (m *Matcher) NoteFailure() {
	m.Failures.Add(1)
	m.engine.Complete(new(progress.Event))
}
