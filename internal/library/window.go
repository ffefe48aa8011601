package library

import (
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/window"
)

// WindowPart is one rank's side of a new window of bytes.
type WindowPart struct {
	Bytes int
	// Memory has those, unless the window is Allocated or Dynamic.
	Memory             []byte
	Allocated, Dynamic bool
	// AlignBytes is as in window.Layout. The greatest counts, unless some rank gives 0.
	AlignBytes int
	// UnitBytes is only told to the other ranks.
	UnitBytes int
	Info      map[string]string
	// Refusal, if not nil, fails the call on every rank.
	Refusal error
}

// Window is a window of bytes, whose accesses a library starts by itself.
type Window[Public, Request any] struct {
	WindowHost[Request]
	// Public is the *mpi.Window[byte].
	Public Public
	Core   *window.Window
	// UnitBytes has that of each rank, and AlignBytes is what the ranks have settled on.
	UnitBytes  []int
	AlignBytes int
}

// WindowHost is what a library needs of a window beyond its API. Any goroutine may call it.
type WindowHost[Request any] interface {
	// End counts a call, and returns cause, which may be nil, as its error.
	End(call calls.ID, cause error) error
	// Request counts a call that has started an access, and returns a request that completes with that.
	Request(call calls.ID, target int) Request
	// TryWait makes a round of progress, and is then a Wait if that would not block.
	TryWait() (done bool, err error)
}

// newWindow is a function of package mpi. It never changes after init.
var newWindow any

// ProvideWindows is for the init of package mpi.
func ProvideWindows[Comm, Public, Request any](f func(Comm, WindowPart) (Window[Public, Request], error)) {
	newWindow = f
}

// NewWindow is collective over c.
func NewWindow[Public, Request, Comm any](c Comm, part WindowPart) (Window[Public, Request], error) {
	return newWindow.(func(Comm, WindowPart) (Window[Public, Request], error))(c, part)
}
