package mpi

import "github.com/mica-mpi/mica/internal/match"

// Status describes a received or probed message. After anything else, such as a
// send, it is empty: its Source is AnySource and its Tag is AnyTag.
type Status struct {
	Source, Tag int
	// Count is in elements of the receive buffer or, from a probe, of the
	// sender's basic type. It is Undefined where no whole number fits.
	Count int
	// Bytes is how much was received, or from a probe how much was sent.
	Bytes int
	// Cancelled means that Cancel took the operation back.
	Cancelled bool
}

var (
	emptyStatus    = Status{Source: AnySource, Tag: AnyTag}
	procNullStatus = Status{Source: ProcNull, Tag: AnyTag}
)

// procNullResult is what a receive from ProcNull leaves in its receipt.
var procNullResult = match.Result{Source: ProcNull, Tag: AnyTag}

func received(r *match.Result) Status {
	s := Status{Source: int(r.Source), Tag: int(r.Tag), Count: r.Count, Bytes: r.Bytes}
	if s.Count < 0 {
		s.Count = Undefined
	}
	return s
}
