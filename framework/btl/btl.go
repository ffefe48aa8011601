// Package btl is the contract of transports (byte transfer layers). A btl moves
// frames, reliably and in order, from one rank to another. It knows nothing of
// tags, matching or protocols.
//
// Each peer gets, at first use, the btl of highest exclusivity that reaches it.
// Unless stated otherwise, everything here is called inside the progress engine
// (see framework.Poller), and must not block. A btl receives by adding a Poller
// in Init. Package btltest checks a btl against this contract.
package btl

import (
	"errors"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
)

// Register adds a btl to every session. Call it from init. A duplicate or
// malformed name makes every start-up fail with an error that says so. Each rank
// calls factory for an instance of its own, on any goroutine.
func Register(name string, factory func() Component) { mca.Register(entry(name, factory)) }

// New describes a btl for mpi.WithComponents, which adds it to one session only.
// The name and the factory are as for Register.
func New(name string, factory func() Component) framework.Registration {
	return framework.Registration(opaque.Of(entry(name, factory)))
}

func entry(name string, factory func() Component) mca.Entry {
	return mca.Entry{Framework: "btl", Name: name, New: mca.Factory(factory)}
}

// Component is one rank's instance of a btl. It may also implement the optional
// interfaces of package framework, and io.Closer. By the time of an orderly
// Close, every rank has received all that it needs.
type Component interface {
	// Init starts the transport and publishes its address. It is called once,
	// outside the engine, and may block. An error counts as one from
	// [framework.Opener].
	Init(env *framework.Env, r Receiver) (*Module, error)
}

// MinPayload is the least that a module's MaxPayload may be.
const MinPayload = 256

// Module is a running transport. Reaches and Connect are required, and no field
// may change once Init has returned.
type Module struct {
	// Exclusivity ranks the btls that reach a peer: the highest wins, and ties
	// break by name.
	Exclusivity int
	// MaxPayload is the most bytes that Send may be given.
	MaxPayload int
	// EagerLimit is the largest message that is sent without a rendezvous. It
	// counts as MaxPayload if it is greater.
	EagerLimit int
	// Batches means that several frames cost little more than one, so a run of
	// nonblocking sends is worth holding back until the next poll.
	Batches bool

	// Reaches reports whether the btl can connect to peer. The peer's instance
	// must give the same answer about this rank.
	Reaches func(peer int) bool
	// Connect returns the way to peer, and is called at most once for each.
	// It may finish connecting in the background, refusing frames meanwhile. On
	// an error the next btl is tried, unless it matches errs.ErrProcFailed.
	// Frames may arrive from a peer before Connect has been called for it.
	Connect func(peer int) (Endpoint, error)

	// Memory, if not nil, lets large messages take a single copy.
	Memory Memory

	// Traits tells other components what they may do among the ranks that this btl joins.
	Traits Traits
}

// Traits is what a btl declares about the ranks that it joins, so that other
// components need not know it by name. The zero Traits allows nothing.
type Traits struct {
	// SharedMemory means that the ranks can map one segment of package shmem, and
	// that the btl moves its own frames that way.
	SharedMemory bool
	// SingleCopy means that they may try shmem.ReadProcess on each other. The kernel
	// can still refuse.
	SingleCopy bool
	// HugePages means that memory which is read that way may be given to a
	// shmem.HugePages.
	HugePages bool
}

// Header is the fixed part of a frame. Its meaning is not the btl's business.
type Header [4]uint64

// Endpoint sends to one peer.
type Endpoint interface {
	// Send offers a frame. True means that the btl has finished with both
	// arguments and will get the frame there with no further Send.
	//
	// False means that it could take none or only a part. The same frame is then
	// offered again, before any other, at a later poll; the btl keeps no pointer
	// to it meanwhile, and when armed must end the engine's sleep once it can
	// take more. After a failure Send returns false until Poll has reported it.
	//
	// more says that another frame follows at once, so this one may be held until
	// a Send without more, or the btl's next Poll.
	Send(header *Header, payload []byte, more bool) bool
}

// Receiver takes what arrives. A btl calls it inside the engine, but never from
// Send or Connect. Deliver may itself call Connect and Send.
type Receiver interface {
	// Deliver hands over the next frame from peer. Its arguments are valid only
	// during the call.
	Deliver(peer int, header *Header, payload []byte)
	// Place returns where the payload of the next frame from peer, of the given
	// length, belongs, or nil if it has no place yet. A btl that reads from a
	// stream may fill that memory over several polls, and then passes it to
	// Deliver. Calling Place is optional.
	Place(peer int, header *Header, length int) []byte
	// Fail reports that peer is dead or out of reach for good. Deliver first the
	// frames that did arrive, and stop using memory that Place returned. A cause that
	// matches errs.ErrArg blames a limit or a setting, so peer is not taken for dead.
	Fail(peer int, cause error)
}

// ErrEnded says, in the cause of a failure, that the btl has proof that the peer's process
// has ended. It matters under mpi_ft_enable, where a peer on another node is otherwise
// held to be possibly alive beyond a cut link, and so is one on this node if the cause
// matches os.ErrDeadlineExceeded.
var ErrEnded = errors.New("its process has ended")

// Handle names exposed memory to a peer. Zero names nothing.
type Handle uint64

// Memory is direct access to the memory of peers.
type Memory interface {
	// Expose lets peer reach mem, which is on the heap and stays alive, until
	// Withdraw. It returns zero if frames would carry mem better.
	Expose(peer int, mem []byte) Handle
	// Withdraw ends an exposure.
	Withdraw(Handle)
	// Get fills dst from the memory that peer exposed, starting at offset. On an
	// error the bytes travel as frames.
	Get(peer int, dst []byte, from Handle, offset int) error
	// Put is Get in the other direction.
	Put(peer int, to Handle, offset int, src []byte) error
}
