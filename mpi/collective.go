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
	if c.isFast() {
		c.rank.Calls.Add(calls.Collective(op, form))
	} else if err := c.enter(calls.Collective(op, form)); err != nil {
		return collectiveCall{c, dispatch.Refused(op, form), err}
	}
	args, err := c.table.Invoke(op, form)
	return collectiveCall{c, args, err}
}

// discard ends a refused call, which has then used no sequence number.
func (k collectiveCall) discard() error {
	k.args.Discard()
	return k.err
}

func (k collectiveCall) run() error {
	id := k.args.ID()
	if k.err == nil && k.comm.session.buffers != nil {
		k.err = k.comm.checkCollective(&k.args.Args)
	}
	if k.err != nil {
		return k.comm.wrap(id, k.discard())
	}
	return k.comm.wrap(id, k.args.Run())
}

// runAs is run for a call that helper makes on the application's behalf.
func (k collectiveCall) runAs(helper calls.ID) error {
	k.args.Rename(helper)
	return k.run()
}

func (k collectiveCall) start() *Request {
	if k.err == nil && k.comm.isFast() {
		r := k.comm.collectiveRequest(k.args.Operation)
		k.args.Start(&r.record)
		return r
	}
	id := k.args.ID()
	if k.err != nil {
		return newRequest(k.comm, id, collectiveOperation{}).fail(k.discard())
	}
	return startRequest(k.comm, id, k.checked(&nonblockingCollective{call: k.args}, k.args.Discard))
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
	return newPersistent(k.comm, id, k.checked(&persistentCollective{call: k.args}, func() {})), nil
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
