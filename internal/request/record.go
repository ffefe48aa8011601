package request

import (
	"errors"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/typesig"
)

// Record holds whether and how an operation has ended. It must not move until its event is done.
//
// It is tiny because every request holds one, and garbage collection of requests is
// much of what a small nonblocking call costs.
type Record struct {
	Event progress.Event
	flags atomic.Uint32
	// Outcome is set before the operation starts, and is read only once it is done.
	*Outcome
}

// The bits of Record.flags.
const (
	awaited = 1 << iota
	reported
	groupShift = iota // the bits from here up are a WaitGroup
)

// MarkAwaited notes that a goroutine sleeps until the operation ends, with no other
// way to wake.
func (r *Record) MarkAwaited() { r.flags.Or(awaited) }

// IsAwaited reports whether MarkAwaited has been called.
func (r *Record) IsAwaited() bool { return r.flags.Load()&awaited != 0 }

// MarkReported notes that the application has been told of the completion, and
// returns true the first time.
func (r *Record) MarkReported() bool { return r.flags.Or(reported)&reported == 0 }

// IsReported reports whether MarkReported has been called.
func (r *Record) IsReported() bool { return r.flags.Load()&reported != 0 }

// Renew readies a record that is done for another operation, while other
// goroutines may be looking at it.
func (r *Record) Renew() {
	r.Event.Reset()
	r.flags.Store(0)
}

// Outcome is how an operation ended. Records may share one that reports success, and
// nothing then writes to it: a record that ends otherwise gets another.
type Outcome struct {
	// Result stays Nothing unless the operation receives.
	Result
	Err error
	// Pending is the private state of whoever carries out the operation, by which it
	// finds what to cancel. It is guarded by the engine.
	Pending any
}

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

// The values of a Result that say nothing.
const (
	AnySource = -32760
	AnyTag    = -32761
	// Undefined is the Count of a message that holds no whole number of elements.
	Undefined = -32766
)

// Count returns the Count of that many bytes in a buffer whose elements have that size.
func Count(bytes, elementBytes int) int {
	if n, whole := typesig.WholeElements(bytes, elementBytes); whole {
		return n
	}
	return Undefined
}

// Nothing is the Result of an operation that got no message.
var Nothing = Result{Source: AnySource, Tag: AnyTag}

// Outcomes that are not failures.
var (
	ErrCancelled = errors.New("cancelled")
	ErrNoMessage = errors.New("no message")
)
