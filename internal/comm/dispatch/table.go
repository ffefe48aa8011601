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
	// providers has, for each form, one more than an index in Verdicts, or 0.
	providers [len(Forms)]uint16
}

// New assembles a communicator's table. It is collective over all the members.
func New(config *Config, c *comm.Comm, choice Choice) (*Table, error) {
	stack, verdicts, err := choice.assemble(c)
	if err != nil {
		return nil, err
	}
	t := &Table{Comm: c, Verdicts: verdicts, config: config, entries: entriesOf(c, verdicts)}
	t.blocking.init(t)
	if choice.Wrap != nil {
		wrapped := choice.Wrap(c, stack.table())
		for op := range coll.Operations() {
			e := &t.entries[op]
			e.blocking, e.nonblocking, e.persistent = wrapped.Blocking(op), wrapped.Nonblocking(op), wrapped.Persistent(op)
		}
	}
	return t, nil
}

// entriesOf gives each slot to the last module that fills it.
func entriesOf(c *comm.Comm, verdicts []Verdict) []entry {
	var none coll.Table
	entries := slices.Repeat([]entry{{blocking: none.Blocking(0), nonblocking: none.Nonblocking(0), persistent: none.Persistent(0)}}, OperationCount)
	for i := range verdicts {
		for op, slot := range verdicts[i].Module.Slots {
			if int(op) >= len(entries) || len(c.Remote) > 0 && !op.WorksOnInter() {
				continue
			}
			e, provider := &entries[op], uint16(i+1)
			if slot.Blocking != nil {
				e.blocking, e.providers[coll.Blocking] = slot.Blocking, provider
			}
			if slot.Nonblocking != nil {
				e.nonblocking, e.providers[coll.Nonblocking] = slot.Nonblocking, provider
			}
			if slot.Persistent != nil {
				e.persistent, e.providers[coll.Persistent] = slot.Persistent, provider
			}
		}
	}
	return entries
}

// OperationCount is the number of collective operations.
var OperationCount = len(slices.Collect(coll.Operations()))

// Provider returns the component that fills a slot, or "".
func (t *Table) Provider(op coll.Operation, form coll.Form) string {
	if provider := t.entries[op].providers[form]; provider > 0 {
		return t.Verdicts[provider-1].Name
	}
	return ""
}

// Algorithm returns what the slot's provider would run for a call of that many
// bytes, with Sum on float64 if it reduces, or "" if the provider does not say.
func (t *Table) Algorithm(op coll.Operation, form coll.Form, bytes int) string {
	var name func(*coll.Args) string
	if provider := t.entries[op].providers[form]; provider > 0 {
		name = t.Verdicts[provider-1].Module.Slots[op].Algorithm
	}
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
