package mpi

import (
	"maps"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/params"
)

// collectiveCall is a call on its way from a method to the communicator's table.
// Each operation has one function that begins it and checks its arguments; run,
// start or persist then gives it its form.
type collectiveCall struct {
	comm *Comm
	args *dispatch.Invocation // never nil
	err  error                // why the call is refused
}

func (c *Comm) begin(op coll.Operation, form coll.Form) collectiveCall {
	if err := c.enter(calls.Collective(op, form)); err != nil {
		return collectiveCall{c, dispatch.Refused(op, form), err}
	}
	args, err := c.core.Invoke(op, form)
	return collectiveCall{c, args, err}
}

// discard ends a refused call, which has then used no sequence number.
func (k collectiveCall) discard() error {
	k.args.Discard()
	return k.err
}

func (k collectiveCall) run() error {
	id := k.args.ID()
	if k.err == nil && k.comm.session.ledger != nil {
		k.err = k.comm.session.ledger.checkVacant(k.comm.loanOf(&k.args.Args).recv...)
	}
	if k.err != nil {
		return k.comm.wrap(id, k.discard())
	}
	return k.comm.wrap(id, k.args.Run())
}

func (k collectiveCall) start() *Request {
	if k.err == nil && k.comm.shortcut.open {
		r := k.comm.shortcut.collectiveRequest(k.args.Operation)
		k.args.Start(&r.receipt)
		return r
	}
	r := newRequest(k.comm, k.args.ID(), collective)
	if k.err == nil && k.comm.session.ledger != nil {
		k.err = r.lendCollective(k.comm.session.ledger, &k.args.Args)
	}
	if k.err != nil {
		r.settle(k.discard())
	} else {
		k.args.Start(&r.receipt)
	}
	return r
}

func (k collectiveCall) persist(info []Info) (*Request, error) {
	id := k.args.ID()
	if k.err == nil {
		k.args.Params, k.err = requestParams(k.args.Params, mergeInfo(info))
	}
	if k.err != nil {
		return nil, k.comm.wrap(id, k.discard())
	}
	if err := k.args.Prepare(); err != nil {
		return nil, k.comm.wrap(id, err)
	}
	return newPersistent(k.comm, id, collective, &persistent{collective: k.args}), nil
}

// mergeInfo returns all the settings. Of two for one name, the later wins.
func mergeInfo(infos []Info) Info {
	if len(infos) == 0 {
		return nil
	}
	merged := Info{}
	for _, info := range infos {
		maps.Copy(merged, info)
	}
	return merged
}

// requestParams lays a persistent request's info over its communicator's
// parameters. The components have been chosen by then, so info may not ask for others.
func requestParams(base *params.Values, info Info) (*params.Values, error) {
	values, err := base.With(info)
	if err != nil || values == base {
		return base, err
	}
	before := base.Describe()
	for _, d := range values.Describe() {
		if d.Name != "coll" && !strings.HasSuffix(d.Name, "_priority") {
			continue
		}
		if !slices.ContainsFunc(before, func(b params.Description) bool { return b.Name == d.Name && b.Value == d.Value }) {
			return base, errs.New(errs.ErrArg, "%s=%s chooses among components, which a request cannot do; pass it to Dup", d.Name, d.Value)
		}
	}
	return values, nil
}
