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

// The owner's attention to a receipt.
const (
	unattended = iota
	awaited
	reported
)

// MarkAwaited notes that somebody sleeps on the operation with no way to give up.
func (r *Receipt) MarkAwaited() { r.attention.CompareAndSwap(unattended, awaited) }

func (r *Receipt) isAwaited() bool { return r.attention.Load() == awaited }

// MarkReported notes that the owner is through with the operation, and reports
// whether that is news.
func (r *Receipt) MarkReported() bool { return r.attention.Swap(reported) != reported }

// IsReported reports whether MarkReported has been called.
func (r *Receipt) IsReported() bool { return r.attention.Load() == reported }

// Renew readies a receipt that is done for another operation, while other
// goroutines may be looking at it.
func (r *Receipt) Renew() {
	r.Event.Reset()
	r.attention.Store(unattended)
}

// Outcome is how an operation ended.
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
