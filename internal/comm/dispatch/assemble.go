package dispatch

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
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
	Wrap func(*comm.Comm, coll.Table) coll.Table

	// makers are the components that made this communicator and those around it.
	// They are left out, or they would go on making smaller ones.
	makers []string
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
func (choice Choice) assemble(c *comm.Comm) (*layers, []Verdict, error) {
	c.Selection, c.Logger = choice.Framework.Setting, cmp.Or(choice.Logger, c.Logger)
	stack := &layers{below: coll.Table{}}
	selection := mca.Selection[coll.Component, Module]{
		Framework: choice.Framework, Params: c.Params, Settings: choice.Settings,
		Group:  mca.Group{Rank: c.Rank, WorldRank: int(c.Local[c.Rank]), Combine: c.Combine},
		Logger: c.Logger, Subject: slog.String("comm", c.Name()),
		Query: func(name string, component coll.Component) (mca.Offer[Module], error) {
			return choice.query(c, name, component)
		},
		Enable: func(v *Verdict) error {
			slots, err := v.Module.offered.Enable(stack.table())
			if err != nil {
				return err
			}
			if disable := v.Module.offered.Disable; disable != nil {
				c.OnDisable(disable)
			}
			v.Module.Slots, stack.top = slots, slots
			return nil
		},
		Disable: func() {
			c.Disable()
			*stack = layers{below: coll.Table{}}
		},
	}
	verdicts, err := selection.Run()
	if err == nil {
		logVerdicts(c, verdicts)
	}
	return stack, verdicts, err
}

// assembleSubset makes the table of a sub-communicator that a component has made.
func (choice Choice) assembleSubset(sub *comm.Comm, maker string) (coll.Table, error) {
	choice.makers = append(slices.Clip(choice.makers), maker)
	stack, _, err := choice.assemble(sub)
	return stack.table(), err
}

func (choice Choice) query(c *comm.Comm, name string, component coll.Component) (offer mca.Offer[Module], err error) {
	if slices.Contains(choice.makers, name) {
		return mca.Offer[Module]{Declined: "it made this sub-communicator"}, nil
	}
	view := new(opaque.Box[comm.View[coll.Table]])
	view.Open().Comm, view.Open().Component, view.Open().Assemble = c, name, choice.assembleSubset
	switch m, err := component.Query((*coll.Comm)(view)); {
	case err != nil:
		return offer, err
	case m == nil || m.Enable == nil && m.Declined == "":
		return mca.Offer[Module]{Declined: mca.NoModule}, nil
	default:
		return mca.Offer[Module]{Declined: m.Declined, Priority: m.Priority, Digests: m.Digests, Module: Module{offered: m}}, nil
	}
}

// layers is the modules enabled so far. The last is laid over the others only if a
// table is asked for, which the application's communicators do not do.
type layers struct {
	below coll.Table
	top   coll.Slots
}

func (l *layers) table() coll.Table {
	switch {
	case len(l.top) == 0:
	case len(l.below) == 0:
		l.below = coll.Table(l.top)
	default:
		l.below = overlay(l.below, l.top)
	}
	l.top = nil
	return l.below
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

func logVerdicts(c *comm.Comm, verdicts []Verdict) {
	if c.Rank != 0 || !c.Logger.Enabled(context.Background(), slog.LevelInfo) {
		return
	}
	won := map[string][]string{}
	t := Table{Verdicts: verdicts, entries: entriesOf(c, verdicts)}
	for op := range coll.Operations() {
		for _, form := range Forms {
			provider := t.Provider(op, form)
			won[provider] = append(won[provider], op.Slot(form))
		}
	}
	for _, v := range slices.Backward(verdicts) {
		if v.Declined != "" {
			c.Logger.Info("declined", "comm", c.Name(), "component", v.Name, "reason", v.Declined)
		} else {
			c.Logger.Info("selected", "comm", c.Name(), "component", v.Name, "priority", v.Priority, "slots", strings.Join(won[v.Name], ","))
		}
	}
}
