package mpi

import (
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/extent"
)

// Reduce combines every rank's send, element by element, into the root's recv. An
// operator that does not commute is applied in rank order. Only the root's recv is
// significant. With [InPlace] as its send, or the same buffer twice, the root's
// input is in recv.
//
// On an intercommunicator the root passes [Root], the rest of its group
// [ProcNull], and the other group the root's rank.
func (c *Comm) Reduce(send, recv Buffer, op *Op, root int) error {
	return c.reduce(coll.Blocking, send, recv, op, root).run()
}

// Ireduce is the nonblocking [Comm.Reduce].
func (c *Comm) Ireduce(send, recv Buffer, op *Op, root int) *Request {
	return c.reduce(coll.Nonblocking, send, recv, op, root).start()
}

// ReduceInit is the persistent [Comm.Reduce].
func (c *Comm) ReduceInit(send, recv Buffer, op *Op, root int, info ...Info) (*Request, error) {
	return c.reduce(coll.Persistent, send, recv, op, root).persist(info)
}

func (c *Comm) reduce(form coll.Form, send, recv Buffer, op *Op, root int) collectiveCall {
	k := c.begin(coll.Reduce, form)
	if k.err == nil {
		k.err = c.fillReduce(&k.args.Args, send, recv, op, root)
	}
	return k
}

func (c *Comm) fillReduce(a *coll.Args, send, recv Buffer, op *Op, root int) error {
	role, err := c.setRoot(a, root)
	switch role {
	case notInvolved:
		return err
	case nonRoot:
		return c.fillSendOnly(a, send, op)
	case remoteRoot:
		if err := c.setRecv(a, recv); err != nil {
			return err
		}
		return setOp(a, op, recv)
	default:
		return c.fillAllreduce(a, send, recv, op)
	}
}

// Allreduce is a [Comm.Reduce] whose result, the same to the last bit, goes to
// every rank's recv. On an intercommunicator each group gets the reduction of the
// other's data. With [InPlace] as send, or the same buffer twice, the input is in
// recv.
func (c *Comm) Allreduce(send, recv Buffer, op *Op) error {
	return c.allreduce(coll.Blocking, send, recv, op).run()
}

// Iallreduce is the nonblocking [Comm.Allreduce].
func (c *Comm) Iallreduce(send, recv Buffer, op *Op) *Request {
	return c.allreduce(coll.Nonblocking, send, recv, op).start()
}

// AllreduceInit is the persistent [Comm.Allreduce].
func (c *Comm) AllreduceInit(send, recv Buffer, op *Op, info ...Info) (*Request, error) {
	return c.allreduce(coll.Persistent, send, recv, op).persist(info)
}

func (c *Comm) allreduce(form coll.Form, send, recv Buffer, op *Op) collectiveCall {
	k := c.begin(coll.Allreduce, form)
	if k.err == nil {
		k.err = c.fillAllreduce(&k.args.Args, send, recv, op)
	}
	return k
}

func (c *Comm) fillAllreduce(a *coll.Args, send, recv Buffer, op *Op) (err error) {
	// Fast path: two separate slices of one type and length need no more checks,
	// since only a valid buffer has addresses.
	if t := send.Type(); t == recv.Type() && send.Count() == recv.Count() && viewMismatch(send) == nil {
		if from, to := extent.Of(send), extent.Of(recv); !from.IsEmpty() && !from.Meets(to) {
			a.Send, a.Recv, a.Bytes, a.Op = send, recv, send.Len(), op
			a.Kernel, err = op.Bind(t)
			return err
		}
	}
	input, err := c.setOperands(a, send, recv, op)
	a.Bytes = input.Len()
	if err != nil || a.InPlace {
		return err
	}
	return c.matchWhole(send, recv)
}

// Scan gives rank i the reduction of send on ranks 0 to i. In place it is like
// [Comm.Allreduce]. It needs an intracommunicator.
func (c *Comm) Scan(send, recv Buffer, op *Op) error {
	return c.scan(coll.Blocking, send, recv, op).run()
}

// Iscan is the nonblocking [Comm.Scan].
func (c *Comm) Iscan(send, recv Buffer, op *Op) *Request {
	return c.scan(coll.Nonblocking, send, recv, op).start()
}

// ScanInit is the persistent [Comm.Scan].
func (c *Comm) ScanInit(send, recv Buffer, op *Op, info ...Info) (*Request, error) {
	return c.scan(coll.Persistent, send, recv, op).persist(info)
}

func (c *Comm) scan(form coll.Form, send, recv Buffer, op *Op) collectiveCall {
	k := c.begin(coll.Scan, form)
	if k.err == nil {
		k.err = c.fillScan(&k.args.Args, send, recv, op)
	}
	return k
}

func (c *Comm) fillScan(a *coll.Args, send, recv Buffer, op *Op) error {
	if err := c.needIntra(); err != nil {
		return err
	}
	return c.fillAllreduce(a, send, recv, op)
}

// Exscan is a [Comm.Scan] that leaves out each rank's own data. Rank 0's recv is
// never written, and is significant only if send is [InPlace].
func (c *Comm) Exscan(send, recv Buffer, op *Op) error {
	return c.exscan(coll.Blocking, send, recv, op).run()
}

// Iexscan is the nonblocking [Comm.Exscan].
func (c *Comm) Iexscan(send, recv Buffer, op *Op) *Request {
	return c.exscan(coll.Nonblocking, send, recv, op).start()
}

// ExscanInit is the persistent [Comm.Exscan].
func (c *Comm) ExscanInit(send, recv Buffer, op *Op, info ...Info) (*Request, error) {
	return c.exscan(coll.Persistent, send, recv, op).persist(info)
}

func (c *Comm) exscan(form coll.Form, send, recv Buffer, op *Op) collectiveCall {
	k := c.begin(coll.Exscan, form)
	if k.err == nil {
		k.err = c.fillExscan(&k.args.Args, send, recv, op)
	}
	return k
}

func (c *Comm) fillExscan(a *coll.Args, send, recv Buffer, op *Op) error {
	if c.core.Rank == 0 && !send.IsInPlace() && !c.IsInter() {
		return c.fillSendOnly(a, send, op)
	}
	return c.fillScan(a, send, recv, op)
}

// fillSendOnly is for a rank that gives data to a reduction and gets none.
func (c *Comm) fillSendOnly(a *coll.Args, send Buffer, op *Op) error {
	if err := c.setSend(a, send); err != nil {
		return err
	}
	c.setSharedBytes(a, send.Len())
	return setOp(a, op, send)
}

// setOperands checks and records the arguments, but for their sizes, of a rank
// that both gives and gets. It returns the buffer that holds the input.
func (c *Comm) setOperands(a *coll.Args, send, recv Buffer, op *Op) (input Buffer, err error) {
	if err := c.setRecv(a, recv); err != nil {
		return Buffer{}, err
	}
	if (send.IsInPlace() || send.Same(recv)) && len(c.core.Remote) == 0 {
		a.InPlace = true
		return recv, setOp(a, op, recv)
	}
	if err := c.setSend(a, send); err != nil {
		return Buffer{}, err
	}
	if err := setOp(a, op, send); err != nil {
		return Buffer{}, err
	}
	return send, c.checkDisjoint(send, recv)
}

func setOp(a *coll.Args, op *Op, input Buffer) (err error) {
	a.Op = op
	a.Kernel, err = op.Bind(input.Type())
	return err
}
