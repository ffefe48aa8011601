package comm

import (
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/internal/opaque"
)

// View is a communicator as one component sees it. T is the type of a table,
// which lies in the package above.
type View[T any] struct {
	*Comm
	Component string
	// Assemble makes the table of a subset, collectively and without the component.
	Assemble func(sub *Comm, component string) (T, error)

	// earlierCalls tells the view from the component's in an assembly that failed.
	earlierCalls uint64
	calls        atomic.Uint64

	mu   sync.Mutex
	made map[uint64]*Subcomm[T] // by identity
}

// NewView returns a component's view of c. Call it while c's table is assembled.
func NewView[T any](c *Comm, component string, assemble func(*Comm, string) (T, error)) *opaque.Box[View[T]] {
	box := new(opaque.Box[View[T]])
	v := box.Open()
	v.Comm, v.Component, v.Assemble, v.earlierCalls = c, component, assemble, c.privateCalls.Load()
	return box
}

// NewModuleCall returns the module's next call of its own, which it may use within its slots.
func (v *View[T]) NewModuleCall() *opaque.Box[Call] {
	call := new(opaque.Box[Call])
	v.beginPrivate(call.Open(), hashedNumber(v.identityWith(v.earlierCalls), v.calls.Add(1)))
	call.Open().ofModule = true
	return call
}

// identityWith hashes the communicator, a word and the component.
func (v *View[T]) identityWith(word uint64) uint64 {
	identity := mix(v.identity, word)
	for _, char := range v.Component {
		identity = mix(identity, uint64(char))
	}
	return identity
}
