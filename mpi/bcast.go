package mpi

import (
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/coll"
)

// Barrier returns once every rank has entered it: on an intercommunicator, every
// rank of the other group.
func (c *Comm) Barrier() error {
	return c.begin(coll.Barrier, coll.Blocking).run()
}

// Ibarrier is the nonblocking [Comm.Barrier].
func (c *Comm) Ibarrier() *Request {
	return c.begin(coll.Barrier, coll.Nonblocking).start()
}

// BarrierInit is the persistent [Comm.Barrier].
func (c *Comm) BarrierInit(info ...Info) (*Request, error) {
	return c.begin(coll.Barrier, coll.Persistent).persist(info)
}

// Bcast copies the root's b into b on every other rank. Ranks may describe the
// data by different types, as long as the basic elements agree.
//
// On an intercommunicator the root passes [Root], the rest of its group
// [ProcNull], and the other group the root's rank.
func (c *Comm) Bcast(b Buffer, root int) error {
	return c.bcast(coll.Blocking, b, root).run()
}

// Ibcast is the nonblocking [Comm.Bcast].
func (c *Comm) Ibcast(b Buffer, root int) *Request {
	return c.bcast(coll.Nonblocking, b, root).start()
}

// BcastInit is the persistent [Comm.Bcast].
func (c *Comm) BcastInit(b Buffer, root int, info ...Info) (*Request, error) {
	return c.bcast(coll.Persistent, b, root).persist(info)
}

func (c *Comm) bcast(form coll.Form, b Buffer, root int) collectiveCall {
	k := c.begin(coll.Bcast, form)
	if k.err == nil {
		k.err = c.fillBcast(&k.args.Args, b, root)
	}
	return k
}

func (c *Comm) fillBcast(a *coll.Args, b Buffer, root int) error {
	role, err := c.setRoot(a, root)
	switch {
	case role == notInvolved:
		return err
	case b.IsInPlace():
		return errs.New(errs.ErrArg, "InPlace has no meaning in a broadcast; pass the buffer itself")
	}
	a.Recv = b
	c.setSharedBytes(a, b.Len())
	if viewMismatch(b) != nil {
		c.checkView(b)
	}
	return b.Err()
}
