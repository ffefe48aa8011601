package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
)

// Choice is the components that a new communicator may draw on.
type Choice struct {
	// Candidates are sorted by name.
	Candidates []Candidate
	// Setting quotes the coll parameter and its source.
	Setting string
	// Logger, if not nil, replaces the session's for this communicator.
	Logger *slog.Logger
	// Facts are settings outside the coll framework's digest on which the ranks
	// must agree, by parameter name.
	Facts map[string]string
	// Wrap, if not nil, is laid over the finished table.
	Wrap func(*Comm, coll.Table) coll.Table
}

// Candidate is one component.
type Candidate struct {
	Name      string
	Component coll.Component
	// Unavailable, if not empty, is why it is not even queried.
	Unavailable string
}

// Verdict is what became of a component on a communicator.
type Verdict struct {
	Name     string
	Priority int
	// Declined, if not empty, is why it was not enabled.
	Declined string
	// Slots is what it filled, whether or not others then overwrote them.
	Slots coll.Slots

	module *coll.Module
}

const maxPriority = 100

func (c *Comm) assemble(choice Choice) error {
	failed := map[string]string{}
	for {
		c.Verdicts = c.query(choice.Candidates, failed)
		if err := c.agreeOnOffers(choice.Facts); err != nil {
			return err
		}
		slices.SortStableFunc(c.Verdicts, func(a, b Verdict) int { return cmp.Compare(a.Priority, b.Priority) })

		table, failures, err := c.enable()
		if err == nil {
			failures, err = c.unite(failures)
		}
		if err != nil {
			return err
		}
		if len(failures) == 0 {
			c.install(table, choice.Wrap)
			c.logVerdicts()
			return nil
		}
		c.disable()
		for name, why := range failures {
			failed[name] = why
			if c.Rank == 0 {
				c.Logger.Warn("a collective component is skipped", "component", name, "comm", c.Name(), "reason", why)
			}
		}
	}
}

func (c *Comm) query(candidates []Candidate, failed map[string]string) []Verdict {
	verdicts := make([]Verdict, len(candidates))
	for i, candidate := range candidates {
		v := &verdicts[i]
		v.Name, v.Declined = candidate.Name, cmp.Or(candidate.Unavailable, failed[candidate.Name])
		if v.Declined != "" {
			continue
		}
		switch module, err := candidate.Component.Query(c.view); {
		case err != nil:
			v.Declined = "its query failed: " + err.Error()
			c.Logger.Warn("a collective component is skipped", "component", v.Name, "comm", c.Name(), "reason", v.Declined)
		case module != nil && module.Declined != "":
			v.Declined = module.Declined
		case module == nil || module.Enable == nil:
			v.Declined = "it offers no module"
		case module.Priority < 0:
			v.Declined = "its priority is negative"
		default:
			v.Priority, v.module = min(module.Priority, maxPriority), module
		}
	}
	return verdicts
}

// agreeOnOffers makes a decline on one rank hold for all, and fails if the ranks
// were configured differently.
func (c *Comm) agreeOnOffers(settings map[string]string) error {
	const offer, declined = "offer ", "declined: "
	facts := maps.Clone(settings)
	for _, v := range c.Verdicts {
		if v.module == nil {
			facts[offer+v.Name] = declined + v.Declined
			continue
		}
		facts[offer+v.Name] = strconv.Itoa(v.Priority)
		for name, digest := range v.module.Digests {
			facts["what "+name+" refers to"] = fmt.Sprintf("contents %x", digest)
		}
	}
	conflicts, err := c.compare(facts)
	if err != nil {
		return err
	}
	// A differing parameter explains any differing offer, so it is looked for first.
	keys := slices.Sorted(maps.Keys(conflicts))
	for _, key := range keys {
		if k := conflicts[key]; !strings.HasPrefix(key, offer) && k[0].Value != absent && k[1].Value != absent {
			return k.mismatch(key)
		}
	}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		k, differs := conflicts[offer+v.Name]
		if !differs {
			continue
		}
		side := slices.IndexFunc(k[:], func(w witness) bool { return w.Value == absent || strings.HasPrefix(w.Value, declined) })
		if side < 0 {
			return k.mismatch("the priority of coll component " + v.Name)
		}
		if v.module != nil {
			v.Priority, v.module = 0, nil
			v.Declined = fmt.Sprintf("on world rank %d: %s", k[side].Rank, strings.TrimPrefix(k[side].Value, declined))
		}
	}
	return nil
}

// enable lays the modules over one another. It goes on after a failure, since
// the other ranks do, and later modules may communicate.
func (c *Comm) enable() (table coll.Table, failures map[string]string, err error) {
	table = coll.Table{}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if v.module == nil {
			continue
		}
		v.Slots, err = v.module.Enable(table)
		if errors.Is(err, errs.ErrProcFailed) {
			return nil, nil, err
		}
		if err != nil {
			if failures == nil {
				failures = map[string]string{}
			}
			failures[v.Name] = fmt.Sprintf("enabling it failed on world rank %d: %v", c.Local[c.Rank], err)
			continue
		}
		if v.module.Disable != nil {
			c.disables = append(c.disables, v.module.Disable)
		}
		table = overlay(table, v.Slots)
	}
	return table, failures, nil
}

func overlay(below coll.Table, slots coll.Slots) coll.Table {
	table := maps.Clone(below)
	for op, offered := range slots {
		slot := table[op]
		if offered.Blocking != nil {
			slot.Blocking, slot.Algorithm = offered.Blocking, offered.Algorithm
			slot.Forced = slot.Forced || offered.Forced
		}
		if offered.Nonblocking != nil {
			slot.Nonblocking = offered.Nonblocking
		}
		if offered.Persistent != nil {
			slot.Persistent = offered.Persistent
		}
		table[op] = slot
	}
	return table
}

func (c *Comm) install(table coll.Table, wrap func(*Comm, coll.Table) coll.Table) {
	if wrap != nil {
		table = wrap(c, table)
	}
	c.entries = make([]entry, 0, OperationCount)
	for op := range coll.Operations() {
		e := entry{blocking: table.Blocking(op), nonblocking: table.Nonblocking(op), persistent: table.Persistent(op)}
		for _, v := range c.Verdicts {
			for _, form := range Forms {
				if coll.Table(v.Slots).Fills(op, form) && (len(c.Remote) == 0 || op.WorksOnInter()) {
					e.providers[form] = provider{v.Name, v.Slots[op].Algorithm}
				}
			}
		}
		c.entries = append(c.entries, e)
	}
}

// OperationCount is the number of collective operations.
var OperationCount = len(slices.Collect(coll.Operations()))

func (c *Comm) logVerdicts() {
	if c.Rank != 0 || !c.Logger.Enabled(context.Background(), slog.LevelInfo) {
		return
	}
	for _, v := range slices.Backward(c.Verdicts) {
		if v.Declined != "" {
			c.Logger.Info("declined", "comm", c.Name(), "component", v.Name, "reason", v.Declined)
			continue
		}
		var won []string
		for op := range coll.Operations() {
			for _, form := range Forms {
				if c.Provider(op, form) == v.Name {
					won = append(won, op.Slot(form))
				}
			}
		}
		c.Logger.Info("selected", "comm", c.Name(), "component", v.Name, "priority", v.Priority, "slots", strings.Join(won, ","))
	}
}
