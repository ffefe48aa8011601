package request

import (
	"errors"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/progress"
)

// Reporter completes one rank's records. Its methods run inside the engine unless
// they say otherwise.
type Reporter struct {
	engine   *progress.Engine
	outcomes Slab[Outcome]
	failures atomic.Uint64
	groups   atomic.Uint32
}

// NewReporter returns the reporter of a rank.
func NewReporter(engine *progress.Engine) *Reporter { return &Reporter{engine: engine} }

// NewOutcome returns an outcome for a record that has none of its own.
func (t *Reporter) NewOutcome() *Outcome {
	o := t.outcomes.New()
	o.Source, o.Tag = AnySource, AnyTag
	return o
}

// Complete completes a record whose outcome is its own.
func (t *Reporter) Complete(r *Record, err error) {
	r.Err = err
	t.engine.Complete(&r.Event)
	if err != nil && !errors.Is(err, ErrCancelled) && !errors.Is(err, ErrNoMessage) {
		t.NoteFailure()
	}
}

// Report completes a record that has no result. It never writes to the record's
// outcome, which may be shared.
func (t *Reporter) Report(r *Record, err error) {
	if err == nil && r.Err == nil {
		t.engine.Complete(&r.Event)
		return
	}
	r.Outcome = t.NewOutcome()
	t.Complete(r, err)
}

// Settle completes a record whose outcome is its own, for an operation that ends
// as it starts. It may be called outside the engine.
func (t *Reporter) Settle(r *Record, result Result, err error) {
	r.Result, r.Err = result, err
	t.engine.CompleteOutside(&r.Event)
}

// NoteFailure counts a failure, after its record is done, and has every wait for
// many look for it.
func (t *Reporter) NoteFailure() {
	t.failures.Add(1)
	t.engine.Complete(new(progress.Event))
}

// Failures counts the records that have completed with an error, so that a wait for
// many knows when to look for one. Any goroutine may call it.
func (t *Reporter) Failures() uint64 { return t.failures.Load() }
