// Package dispatch assembles a communicator's table from the coll components,
// and takes each collective call through it.
package dispatch

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/reduce"
)

// Forms lists the three forms.
var Forms = [...]coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent}

// Observer is told of each finished collective call, or run of a persistent one.
type Observer func(a *coll.Args, form coll.Form, component, algorithm string, took time.Duration)

// Config is what a session gives every communicator.
type Config struct {
	comm.Services
	// Observe, if not nil, makes every call be timed.
	Observe Observer
	// Started counts the nonblocking calls and persistent runs in progress, if Observe is set.
	Started atomic.Int64
	// Released is called inside the engine once a communicator's modules are disabled.
	Released func(*Comm)
}

// Comm is a communicator with its table.
type Comm struct {
	*comm.Comm
	view   *coll.Comm
	config *Config

	entries []entry // by operation
	// Verdicts says what became of every component, lowest priority first.
	Verdicts []Verdict
	disables []func() // guarded by the engine once assembled

	sequence atomic.Uint64
	history  [historyLength]atomic.Uint64
	// running is the Record of the blocking call in progress, or 0.
	running  atomic.Uint64
	retiring atomic.Bool
	blocking Invocation
	idle     sync.Pool
	// holds counts the application's handle and the calls that outlive their caller.
	holds atomic.Int64
}

// entry is the three slots of an operation.
type entry struct {
	blocking    coll.BlockingFunc
	nonblocking coll.NonblockingFunc
	persistent  coll.PersistentFunc
	providers   [len(Forms)]provider
}

type provider struct {
	name      string
	algorithm func(*coll.Args) string
}

// New creates a communicator. It is collective over all the members.
func New(config *Config, layout comm.Layout, name string, choice Choice) (*Comm, error) {
	box := new(opaque.Box[comm.Comm])
	c := &Comm{Comm: box.Open(), view: (*coll.Comm)(box), config: config}
	c.Services, c.Layout, c.Selection = config.Services, layout, choice.Framework.Setting(layout.Params)
	c.Logger = cmp.Or(choice.Logger, c.Logger)
	c.SetName(name)
	c.blocking.init(c)
	c.holds.Store(1)
	if err := c.assemble(choice); err != nil {
		return nil, err
	}
	return c, nil
}

// Provider returns the component that fills a slot, or "".
func (c *Comm) Provider(op coll.Operation, form coll.Form) string {
	return c.entries[op].providers[form].name
}

// Algorithm returns what the slot's provider would run for a call of that many
// bytes, with Sum on float64 if it reduces, or "" if the provider does not say.
func (c *Comm) Algorithm(op coll.Operation, form coll.Form, bytes int) string {
	name := c.entries[op].providers[form].algorithm
	if name == nil {
		return ""
	}
	a := coll.Args{Operation: op, Params: c.Params}
	if sharesBytes(op, len(c.Remote) > 0) {
		a.Bytes = bytes
	}
	if op.Reduces() {
		a.Op = reduce.Sum
		a.Kernel, _ = reduce.Sum.Bind(datatype.For[float64]()) // a legal pair
	}
	return name(&a)
}

// sharesBytes reports whether all ranks of a call know one size: see coll.Args.Bytes.
func sharesBytes(op coll.Operation, inter bool) bool {
	if inter {
		return op == coll.Allreduce
	}
	return !op.IsNeighbor() && !slices.Contains([]coll.Operation{coll.Barrier, coll.Gatherv, coll.Scatterv, coll.Alltoallv, coll.Alltoallw}, op)
}

// ParseSlot returns the operation and form of a slot's name.
func ParseSlot(slot string) (coll.Operation, coll.Form, bool) {
	for op := range coll.Operations() {
		for _, form := range Forms {
			if op.Slot(form) == slot {
				return op, form, true
			}
		}
	}
	return 0, 0, false
}

// Release drops one hold; the application's is dropped by Free. The last
// disables the modules. It may be called inside the engine or outside.
func (c *Comm) Release() {
	if c.holds.Add(-1) == 0 {
		c.Retire()
	}
}

// retired in Comm.running keeps out all further blocking calls.
const retired = 1

// Retire disables the modules, whatever holds remain, as soon as no blocking call
// is using them.
func (c *Comm) Retire() {
	c.retiring.Store(true)
	if c.running.CompareAndSwap(0, retired) {
		c.Engine.Go(func() {
			c.disableInside()
			c.config.Released(c)
		})
	}
}

// disable undoes an assembly that cannot be used.
func (c *Comm) disable() { c.Engine.Do(c.disableInside) }

func (c *Comm) disableInside() {
	for _, disable := range slices.Backward(c.disables) {
		disable()
	}
	c.disables = nil
}
