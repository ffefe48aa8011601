package match

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/typesig"
)

// The wildcards of a receive or probe. AnySource also stands for any peer.
const (
	AnySource = request.AnySource
	AnyTag    = request.AnyTag
)

// Envelope is what messages are matched by.
type Envelope struct {
	// Context identifies the communicator.
	Context uint64
	// Call is a collective call's sequence number, or 0 for point to point.
	Call uint64
	// Source is the sender: its rank in its own group for point to point, its
	// world rank in a collective.
	Source, Tag int32
}

// Kind is what an operation does.
type Kind uint8

// The kinds of operation.
const (
	Send Kind = iota
	SynchronousSend
	ReadySend
	BufferedSend // never posted: the caller copies the data, and posts a Send
	Recv
	MatchedRecv // of Found.Message
	Probe
	MatchedProbe // takes the message out of matching, into Found.Message
)

// IsSend reports whether k is one of the sends.
func (k Kind) IsSend() bool { return k <= BufferedSend }

// Post describes an operation. The matcher copies what it keeps.
type Post struct {
	Envelope
	Data datatype.Span
	// Peer is the other side's world rank, or AnySource.
	Peer int32
	// Signature travels with a send. A collective receive demands the same one;
	// a point-to-point receive expects it, but takes any that its buffer accepts.
	Signature typesig.Signature
	Kind      Kind
	// Function is the calls.ID of the application's call, for reports of point to point.
	Function uint8
	// Blocking means that the caller waits at once, and cannot cancel.
	Blocking bool
	// Busy means that the sender has work of its own, and no time to help with the copy.
	Busy bool
	// Immediate makes a probe complete at once, with ErrNoMessage if need be.
	Immediate bool
	// Then, if not nil, is run at completion in place of the record's event.
	Then *progress.Task
	// Found is where a probe leaves, and a MatchedRecv finds, the message.
	Found *Found
}

// memory returns the data itself, if it is contiguous.
func (p *Post) memory() ([]byte, bool) {
	memory, contiguous := p.Data.Buffer.Contiguous()
	if !contiguous || p.Data.Bytes == 0 {
		return nil, contiguous
	}
	return memory[p.Data.Offset:][:p.Data.Bytes], true
}

// Found is what a probe learns beyond its Result.
type Found struct {
	Signature typesig.Signature
	Message   *Message
}
