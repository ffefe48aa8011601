// Package request is what every kind of request shares: how its operation is
// started, cancelled and freed, and where it reports its completion.
package request

// Operation is the work behind a request. Its methods are called outside the
// engine, with the request's record, so one Operation may serve many requests.
type Operation interface {
	// Cancel tries to take the operation back, unless it is done. The record says
	// whether it did. An error means that this kind cannot be cancelled.
	Cancel(*Record) error
	// Free releases what the operation holds, or says why it cannot yet. It may be
	// called again.
	Free(*Record) error
}

// Startable is an Operation that knows its arguments, as that of a persistent
// request must.
type Startable interface {
	Operation
	// Start begins a run, which completes the record even if it fails at once. An
	// error is for the caller of Start as well.
	Start(*Record) error
}

// Checked is an Operation that can fail even after it has completed, for what the
// application does until it learns of that.
type Checked interface {
	Operation
	// EndCheck stops the check, now or when the run completes.
	EndCheck()
	// CheckErr returns what the check of the latest run has found, or nil.
	CheckErr() error
}
