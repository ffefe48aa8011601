package mpi

import (
	"maps"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm/dispatch"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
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
		k.args.Params, k.err = k.comm.rank.RequestParams(k.args.Params, mergeInfo(info))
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
