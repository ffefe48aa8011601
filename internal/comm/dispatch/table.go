// Package dispatch assembles a communicator's table from the coll components,
// and takes each collective call through it.
package dispatch

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/reduce"
)

// Forms lists the three forms.
var Forms = [...]coll.Form{coll.Blocking, coll.Nonblocking, coll.Persistent}

// Observer is told of each finished collective call, or run of a persistent one.
type Observer func(a *coll.Args, form coll.Form, component, algorithm string, took time.Duration)

// Config is what a session gives every table.
type Config struct {
	// Observe, if not nil, makes every call be timed.
	Observe Observer
	// Started counts the nonblocking calls and persistent runs in progress, if Observe is set.
	Started atomic.Int64
}

// Table is a communicator's slots, and the way into them.
type Table struct {
	Comm *comm.Comm
	// Verdicts says what became of every component, lowest priority first.
	Verdicts []Verdict

	config   *Config
	entries  []entry // by operation
	blocking Invocation
	idle     sync.Pool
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

// New assembles a communicator's table. It is collective over all the members.
func New(config *Config, c *comm.Comm, choice Choice) (*Table, error) {
	slots, verdicts, err := choice.assemble(c)
	if err != nil {
		return nil, err
	}
	if choice.Wrap != nil {
		slots = choice.Wrap(c, slots)
	}
	t := &Table{Comm: c, Verdicts: verdicts, config: config, entries: make([]entry, 0, OperationCount)}
	t.blocking.init(t)
	for op := range coll.Operations() {
		t.entries = append(t.entries, entry{
			slots.Blocking(op), slots.Nonblocking(op), slots.Persistent(op), providersOf(c, op, verdicts),
		})
	}
	return t, nil
}

// OperationCount is the number of collective operations.
var OperationCount = len(slices.Collect(coll.Operations()))

func providersOf(c *comm.Comm, op coll.Operation, verdicts []Verdict) (providers [len(Forms)]provider) {
	for _, v := range verdicts {
		for _, form := range Forms {
			if coll.Table(v.Module.Slots).Fills(op, form) && (len(c.Remote) == 0 || op.WorksOnInter()) {
				providers[form] = provider{v.Name, v.Module.Slots[op].Algorithm}
			}
		}
	}
	return providers
}

// Provider returns the component that fills a slot, or "".
func (t *Table) Provider(op coll.Operation, form coll.Form) string {
	return t.entries[op].providers[form].name
}

// Algorithm returns what the slot's provider would run for a call of that many
// bytes, with Sum on float64 if it reduces, or "" if the provider does not say.
func (t *Table) Algorithm(op coll.Operation, form coll.Form, bytes int) string {
	name := t.entries[op].providers[form].algorithm
	if name == nil {
		return ""
	}
	a := coll.Args{Operation: op, Params: t.Comm.Params}
	if sharesBytes(op, len(t.Comm.Remote) > 0) {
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
