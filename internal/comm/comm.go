// Package comm is the state behind a communicator and its collective calls: who
// the members are, how long its modules live, and how the messages of one call, or
// of one of its children, are kept apart from all others.
package comm

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
	"github.com/mica-mpi/mica/internal/ulfm"
	"github.com/mica-mpi/mica/params"
)

// Services is what all the communicators of a rank share.
type Services struct {
	Engine   *progress.Engine
	Matcher  *match.Matcher
	Requests *request.Reporter
	Logger   *slog.Logger
	// Transport names the btl that reaches a world rank, or returns "".
	Transport func(worldRank int) string
	// TransportTraits returns what that btl declares.
	TransportTraits func(worldRank int) btl.Traits
	// Released is called inside the engine once a communicator's modules are disabled.
	Released func(*Comm)
	// Assembling counts the goroutines that are assembling a subset's table.
	Assembling *atomic.Int64
	// Failures alone is not shared, but for a communicator's subsets. It is nil unless the
	// job outlives deaths.
	Failures *ulfm.Comm
}

// Layout is what a communicator is made from. Its slices are never changed.
type Layout struct {
	// Context is the same on all members, and differs from that of every other
	// communicator that any of them has ever belonged to.
	Context uint64
	// Rank is this rank's index in Local.
	Rank int
	// Local and Remote are the groups, as world ranks. Remote is empty unless
	// this is an intercommunicator.
	Local, Remote []int32
	Topology      Topology
	Params        *params.Values
	// Origins are the constructor calls whose failure on any rank revokes the communicator.
	Origins []ulfm.ID
}

// Topology is the neighbors of one rank.
type Topology struct {
	Sources, Destinations []int
	Grid                  bool
}

// Comm is one rank's side of a communicator.
type Comm struct {
	Services
	Layout
	// Selection quotes the coll parameter and its source, for errors.
	Selection func(*params.Values) string
	// CheckConstructor, if not nil, confirms that all members are in the named
	// constructor, and so none in a collective.
	CheckConstructor func(name string) error
	// BeginConstructorCheck is CheckConstructor in two steps, of which only the second waits.
	BeginConstructorCheck func(name string) (check func() error)
	// Constructing names the constructor that this rank is in, if any, for hang reports.
	Constructing atomic.Pointer[string]

	name atomic.Pointer[string]
	// identity tells a subset from all else that has its context. It is 0 in the
	// application's communicators.
	identity     uint64
	privateCalls atomic.Uint64
	// series counts the calls outside the order, by a hash of what pairs them; guarded by the engine.
	series map[uint64]uint64

	sequence atomic.Uint64
	history  [historyLength]atomic.Uint64
	// running is the Record of the blocking call in progress, or 0.
	running atomic.Uint64
	// lateMisuse is a component's fault that came too late for its own call to report.
	lateMisuse atomic.Pointer[error]
	// broken is why every collective call fails, after a death has failed one.
	broken atomic.Pointer[error]

	// blockingChild is the innermost child that is in one of this table's blocking slots.
	blockingChild atomic.Pointer[Call]
	// privateReceives counts the modules' receives that began within such a child.
	privateReceives atomic.Int32
	// starting keeps children from entering this table's nonblocking slots at once.
	starting sync.Mutex

	// holds counts the application's handle and the calls that outlive their caller.
	holds    atomic.Int64
	retiring atomic.Bool
	disables []func()  // guarded by the engine once assembled
	subsets  []*Subset // guarded by the engine

	// assembly is nil in the application's communicators.
	assembly *assembly
	// assemblies counts those in progress that use this context; guarded by the engine.
	assemblies int
	// disabled means that Released is due once they have ended.
	disabled bool
}

// New returns a communicator with one hold, and as yet no modules.
func New(services Services, layout Layout, name string) *Comm {
	c := &Comm{Services: services, Layout: layout}
	c.SetName(name)
	c.holds.Store(1)
	return c
}

// Name returns the name that reports use.
func (c *Comm) Name() string { return *c.name.Load() }

// SetName changes it.
func (c *Comm) SetName(name string) { c.name.Store(&name) }

// WorldRank translates a peer: a rank of the local group, or the size of that
// group plus a rank of the remote one. It returns -1 for any other number.
func (c *Comm) WorldRank(peer int) int32 {
	if uint(peer) < uint(len(c.Local)) {
		return c.Local[peer]
	}
	if peer -= len(c.Local); uint(peer) < uint(len(c.Remote)) {
		return c.Remote[peer]
	}
	return -1
}

// The application's calls are numbered from 1. These bits set apart the calls
// that it does not know of; counting up to them would take over 50 years.
const (
	privateCall = 1 << 63
	sideCall    = 1 << 62
	hashedCall  = 1 << 61 // within privateCall
)

// IsPublic reports whether a sequence number belongs to the application.
func IsPublic(sequence uint64) bool { return sequence < sideCall }

// hashedNumber numbers the nth call of a series other than the communicator's own.
func hashedNumber(series, n uint64) uint64 { return hashedCall | mix(series, n)%hashedCall }

// beginPrivate makes a zero Call one that the application does not know of.
func (c *Comm) beginPrivate(call *Call, number uint64) {
	call.Init(c, nil)
	if call.Sequence = privateCall | number; c.assembly != nil {
		c.Engine.Go(func() { c.assembly.add(call) })
	}
}
