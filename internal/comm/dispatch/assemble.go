package dispatch

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/mca"
)

// Choice is how a new communicator's table is assembled.
type Choice struct {
	// Framework has the coll components.
	Framework *mca.Framework
	// Logger, if not nil, replaces the session's for this communicator.
	Logger *slog.Logger
	// Settings are values outside the framework's parameters on which the ranks must agree.
	Settings []mca.Setting
	// Wrap, if not nil, is laid over the finished table.
	Wrap func(*Comm, coll.Table) coll.Table
}

// Verdict is what became of a component on a communicator.
type Verdict = mca.Verdict[Module]

// Module is a component's module on one communicator.
type Module struct {
	// Slots is what it filled, whether or not others then overwrote them.
	Slots coll.Slots

	offered *coll.Module
}

// assemble lays the modules that all ranks accept over one another.
func (c *Comm) assemble(choice Choice) (err error) {
	table := coll.Table{}
	selection := mca.Selection[coll.Component, Module]{
		Framework: choice.Framework, Params: c.Params, Settings: choice.Settings,
		Group:  mca.Group{Rank: c.Rank, WorldRank: int(c.Local[c.Rank]), Combine: c.Combine},
		Logger: c.Logger, Subject: slog.String("comm", c.Name()),
		Query: c.query,
		Enable: func(v *Verdict) error {
			slots, err := v.Module.offered.Enable(table)
			if err != nil {
				return err
			}
			if disable := v.Module.offered.Disable; disable != nil {
				c.disables = append(c.disables, disable)
			}
			v.Module.Slots, table = slots, overlay(table, slots)
			return nil
		},
		Disable: func() {
			c.disable()
			table = coll.Table{}
		},
	}
	if c.Verdicts, err = selection.Run(); err != nil {
		return err
	}
	c.install(table, choice.Wrap)
	c.logVerdicts()
	return nil
}

func (c *Comm) query(component coll.Component) (offer mca.Offer[Module], err error) {
	switch m, err := component.Query(c.view); {
	case err != nil:
		return offer, err
	case m == nil || m.Enable == nil && m.Declined == "":
		return mca.Offer[Module]{Declined: mca.NoModule}, nil
	default:
		return mca.Offer[Module]{Declined: m.Declined, Priority: m.Priority, Digests: m.Digests, Module: Module{offered: m}}, nil
	}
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
				if coll.Table(v.Module.Slots).Fills(op, form) && (len(c.Remote) == 0 || op.WorksOnInter()) {
					e.providers[form] = provider{v.Name, v.Module.Slots[op].Algorithm}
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
