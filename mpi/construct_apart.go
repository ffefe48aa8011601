package mpi

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/guard"
	"github.com/mica-mpi/mica/internal/ulfm"
)

// These constructors run apart from the other calls on their communicator. Each knows its
// members beforehand, and agrees with them on a context in a call of its own.

// Idup starts a [Comm.Dup], and never waits for another rank. It takes its place in the
// order of c's collectives at once, so others may follow, and c may be freed. The new
// communicator must not be touched until the request is complete. If that fails, it stays
// as a nil one is.
func (c *Comm) Idup(info ...Info) (*Comm, *Request) {
	made, r := new(Comm), newRequest(c, calls.Idup, collectiveOperation{})
	if err := c.enter(calls.Idup); err != nil {
		return made, r.fail(err)
	}
	layout := comm.Layout{Rank: c.core.Rank, Local: c.core.Local, Remote: c.core.Remote, Topology: c.core.Topology}
	if failures := c.core.Failures; failures != nil {
		layout.Origins = []ulfm.ID{failures.NextOrigin()}
	}
	k := c.beginApart(calls.Idup, c.core.NamedCall(uint8(calls.Idup)), layout, info)
	if begin := c.core.BeginConstructorCheck; begin != nil {
		k.check = begin(calls.Idup.String())
	}
	c.core.Hold()
	c.completeInBackground(r, func() error {
		defer c.core.Release()
		table, err := k.run()
		if err == nil {
			made.init(c.session, table)
			made.topology = c.topology
		}
		return err
	})
	return made, r
}

// completeInBackground runs a nonblocking constructor on a goroutine, and completes r with its
// error or with a component's panic.
func (c *Comm) completeInBackground(r *Request, construct func() error) {
	c.rank.Go(func() {
		err := guard.Call(construct)
		c.engine.Do(func() { c.rank.Requests.Complete(&r.record, err) })
	})
}

// CreateGroup returns a communicator of g, a part of the intracommunicator c, in g's order.
// Only g's members call it, with the same g and tag; any other rank gets nil at once. It is
// outside the order of c's collectives, and goroutines may run several at once if their
// groups or tags differ. The tag never meets those of messages. A dead rank outside g does not matter.
func (c *Comm) CreateGroup(g Group, tag int, info ...Info) (*Comm, error) {
	if err := c.checkCreateGroup(g, tag); err != nil {
		return nil, c.wrap(calls.CreateGroup, err)
	}
	layout := comm.Layout{Rank: slices.Index(g.ranks, c.core.Local[c.core.Rank]), Local: g.ranks}
	if layout.Rank < 0 {
		return nil, nil
	}
	call, id := c.core.GroupCall(uint8(calls.CreateGroup), g.ranks, layout.Rank, int32(tag))
	if c.core.Failures != nil {
		layout.Origins = []ulfm.ID{ulfm.ID(id)}
	}
	table, err := c.beginApart(calls.CreateGroup, call, layout, info).run()
	if err != nil {
		return nil, c.wrap(calls.CreateGroup, err)
	}
	return c.session.newComm(table), nil
}

func (c *Comm) checkCreateGroup(g Group, tag int) error {
	if err := c.enter(calls.CreateGroup); err != nil {
		return err
	}
	switch outside := g.Difference(c.Group()); {
	case c.IsInter():
		return errs.New(errs.ErrComm, "%s is an intercommunicator; use Create", c.Name())
	case outside.Size() > 0:
		return errs.New(errs.ErrArg, "the group has world rank %d, which is not in %s", outside.ranks[0], c.Name())
	case uint(tag) > math.MaxInt32:
		return errs.New(errs.ErrTag, "tag %d is outside [0, %d]", tag, math.MaxInt32)
	}
	return nil
}

// constructorApart is one call of such a constructor.
type constructorApart struct {
	parent   *Comm
	function calls.ID
	call     *comm.Call
	layout   comm.Layout
	refusal  error        // this rank's
	check    func() error // nil unless collectives are checked
}

func (c *Comm) beginApart(function calls.ID, call *comm.Call, layout comm.Layout, info []Info) *constructorApart {
	k := &constructorApart{parent: c, function: function, call: call, layout: layout}
	k.layout.Params, k.refusal = c.rank.ParamsWith(mergeInfo(info))
	return k
}

// run returns a cause that names no call.
func (k *constructorApart) run() (*dispatch.Table, error) {
	table, err := k.assemble()
	if len(k.layout.Origins) > 0 {
		err = k.parent.endConstructor(k.function, k.layout.Origins[0], err)
	}
	if wrapped, is := errors.AsType[callError](err); is {
		err = wrapped.cause
	}
	return table, err
}

func (k *constructorApart) assemble() (*dispatch.Table, error) {
	if k.check != nil {
		if err := k.check(); err != nil {
			return nil, err
		}
	}
	rank := k.parent.rank
	defer rank.Matcher.ExpectContext()()
	all, err := k.parent.agreeBy(k.call.Combine, contribution{refusal: k.refusal, context: rank.NewContext()})
	if err != nil {
		return nil, err
	}
	k.layout.Context = all.context
	return rank.NewComm(k.layout, k.function.Label()+"-"+strconv.FormatUint(all.context, 16))
}
