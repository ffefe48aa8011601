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

	idle sync.Pool // of invocations
}

// Table is a communicator's slots, and the way into them.
type Table struct {
	Comm *comm.Comm
	// Verdicts says what became of every component, lowest priority first.
	Verdicts []Verdict

	config  *Config
	top     *Verdict   // the highest module
	wrapped coll.Table // nil unless Choice.Wrap is set

	// entries are by operation, and each is made at its first use.
	entries [OperationCount]atomic.Pointer[entry]
	filling sync.Mutex // keeps the calls of the modules' Fill from overlapping

	blocking *Invocation // taken by the first blocking call
}

// entry is the three slots of an operation.
type entry struct {
	blocking    coll.BlockingFunc
	nonblocking coll.NonblockingFunc
	persistent  coll.PersistentFunc
	providers   [len(Forms)]*Verdict
}

// OperationCount is the number of collective operations.
const OperationCount = int(coll.NeighborAlltoallw) + 1

// New assembles a communicator's table. It is collective over all the members.
func New(config *Config, c *comm.Comm, choice Choice) (*Table, error) {
	top, verdicts, err := choice.assemble(c)
	if err != nil {
		return nil, err
	}
	t := &Table{Comm: c, Verdicts: verdicts, config: config, top: top}
	c.OnDisable(t.releaseBlocking)
	if choice.Wrap != nil {
		t.wrapped = choice.Wrap(c, stackTable(top))
	}
	return t, nil
}

func (t *Table) entry(op coll.Operation) *entry {
	if e := t.entries[op].Load(); e != nil {
		return e
	}
	return t.makeEntry(op)
}

// makeEntry gives each of op's slots to the last module that fills it.
func (t *Table) makeEntry(op coll.Operation) *entry {
	var none coll.Table
	e := &entry{blocking: none.Blocking(op), nonblocking: none.Nonblocking(op), persistent: none.Persistent(op)}
	t.visit(op, func(v *Verdict, offered coll.Slot) {
		if offered.Blocking != nil {
			e.blocking, e.providers[coll.Blocking] = offered.Blocking, v
		}
		if offered.Nonblocking != nil {
			e.nonblocking, e.providers[coll.Nonblocking] = offered.Nonblocking, v
		}
		if offered.Persistent != nil {
			e.persistent, e.providers[coll.Persistent] = offered.Persistent, v
		}
	})
	if w := t.wrapped; w != nil {
		e.blocking, e.nonblocking, e.persistent = w.Blocking(op), w.Nonblocking(op), w.Persistent(op)
	}
	t.entries[op].Store(e)
	return e
}

// visit shows what each module offers for op, from the lowest up.
func (t *Table) visit(op coll.Operation, visit func(*Verdict, coll.Slot)) {
	if len(t.Comm.Remote) == 0 || op.WorksOnInter() {
		t.filling.Lock()
		defer t.filling.Unlock()
		stackSlot(t.top, op, visit)
	}
}

// Provider returns the component that serves a slot, or "".
func (t *Table) Provider(op coll.Operation, form coll.Form) string {
	if provider := t.entry(op).providers[form]; provider != nil {
		return provider.Name
	}
	return ""
}

// FilledBy returns the components that fill a slot, lowest priority first.
func (t *Table) FilledBy(op coll.Operation, form coll.Form) (names []string) {
	t.visit(op, func(v *Verdict, offered coll.Slot) {
		if fills(offered, form) {
			names = append(names, v.Name)
		}
	})
	return names
}

// Algorithm returns what the slot's provider would run for a call of that many
// bytes, with Sum on float64 if it reduces, or "" if the provider does not say.
func (t *Table) Algorithm(op coll.Operation, form coll.Form, bytes int) string {
	var name func(*coll.Args) string
	t.visit(op, func(_ *Verdict, offered coll.Slot) {
		if fills(offered, form) {
			name = offered.Algorithm
		}
	})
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
