package mpi

import "github.com/mica-mpi/mica/internal/request"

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

var procNullResult = request.Result{Source: ProcNull, Tag: AnyTag}

// set fills in s a field at a time, for the reason given at request.Result.
func (s *Status) set(r request.Result) {
	s.Source, s.Tag, s.Count, s.Bytes = int(r.Source), int(r.Tag), r.Count, r.Bytes
}
