package dispatch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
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
	Wrap func(*comm.Comm, coll.Table) coll.Table

	// makers are the components that made this communicator and those around it.
	// They are left out, or they would go on making smaller ones.
	makers []string
}

// Verdict is what became of a component on a communicator.
type Verdict = mca.Verdict[Module]

// assemble enables the modules that all ranks accept, and returns the highest, or nil.
func (choice *Choice) assemble(c *comm.Comm) (top *Verdict, verdicts []Verdict, err error) {
	c.Selection, c.Logger = choice.Framework.Setting, cmp.Or(choice.Logger, c.Logger)
	assembleSubset := choice.assembleSubset
	selection := mca.Selection[coll.Component, Module]{
		Framework: choice.Framework, Params: c.Params, Settings: choice.Settings,
		Group:  mca.Group{Rank: c.Rank, WorldRank: int(c.Local[c.Rank]), Combine: c.Combine},
		Logger: c.Logger, Subject: slog.String("comm", c.Name()),
		Query: func(name string, component coll.Component) (mca.Offer[Module], error) {
			if slices.Contains(choice.makers, name) {
				return mca.Offer[Module]{Declined: "it made this sub-communicator"}, nil
			}
			return query(component, (*coll.Comm)(comm.NewView(c, name, assembleSubset)))
		},
		Enable: func(v *Verdict) (err error) {
			m := &v.Module
			if m.offered.Enable != nil {
				if m.slots, err = m.offered.Enable(stackTable(top)); err != nil {
					return err
				}
			}
			if m.offered.Disable != nil {
				c.OnDisable(m.offered.Disable)
			}
			if c.Failures != nil {
				observeFailures(c, choice.Framework.Component(v.Name).Instance, m.view)
			}
			m.below, top = top, v
			return nil
		},
		Disable: func() {
			c.Disable()
			top = nil
		},
	}
	if verdicts, err = selection.Run(); err == nil {
		logVerdicts(c, top, verdicts)
	}
	return top, verdicts, err
}

// assembleSubset makes the table of a sub-communicator that a component has made.
func (choice *Choice) assembleSubset(sub *comm.Comm, maker string) (coll.Table, error) {
	inner := *choice
	inner.makers = append(slices.Clip(choice.makers), maker)
	top, _, err := inner.assemble(sub)
	return stackTable(top), err
}

func query(component coll.Component, view *coll.Comm) (offer mca.Offer[Module], err error) {
	switch m, err := component.Query(view); {
	case err != nil:
		return offer, err
	case m == nil || m.Enable == nil && m.Fill == nil && m.Declined == "":
		return mca.Offer[Module]{Declined: mca.NoModule}, nil
	case m.Enable != nil && m.Fill != nil:
		return offer, errors.New("its module has both Enable and Fill; it needs one of them")
	default:
		return mca.Offer[Module]{Declined: m.Declined, Priority: m.Priority, Digests: m.Digests, AlwaysEnables: m.Enable == nil, Module: Module{offered: m, view: view}}, nil
	}
}

func observeFailures(c *comm.Comm, component mca.Instance, view *coll.Comm) {
	if o, observes := component.(coll.FailureObserver); observes {
		c.ObserveFailures(func(peer int, cause error) { o.PeerDied(view, peer, cause) }, func(cause error) { o.Revoked(view, cause) })
	}
}

func logVerdicts(c *comm.Comm, top *Verdict, verdicts []Verdict) {
	if c.Rank != 0 || !c.Logger.Enabled(context.Background(), slog.LevelInfo) {
		return
	}
	won := map[string][]string{}
	t := Table{Comm: c, top: top}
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
