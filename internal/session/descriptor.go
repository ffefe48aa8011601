package session

import (
	"slices"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca"
)

// Descriptor is all that a session and ompi_info know of a framework. Any of its
// functions may be nil.
type Descriptor struct {
	mca.Descriptor
	// BeforeJob means that a component is chosen before the ranks meet, and is neither
	// opened nor closed. Otherwise components open after they meet, and before any
	// communicator exists.
	BeforeJob bool
	// FillsBuffers means that the components' pollers write to the application's
	// memory, so they are stopped before pending calls are made to fail.
	FillsBuffers bool

	// Open follows a component's own Open, and its error counts as that one's.
	Open func(*Session, *mca.Component, *framework.Env) error
	// Suffices reports whether the open components are enough for the job. It is
	// needed if WrittenFor is set.
	Suffices func(*Session) bool
	// Ready is called for each open component once its peers' published values can
	// be looked up. A reason other than "" takes it out of every selection.
	Ready func(*mca.Component) (declined string)
	// Explain says what the framework would choose for the world communicator and a
	// message of that many bytes. Every rank calls it, and rank 0's answer is shown.
	Explain func(s *Session, bytes int) (mca.Explanation, error)
}

// Descriptors returns every framework, in the order in which they start.
func (o *Options) Descriptors() []Descriptor { return slices.Concat(frameworks(), o.Frameworks) }
