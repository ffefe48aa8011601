//go:build linux && cgo

package cabi

import "github.com/mica-mpi/mica/mpi"

// Probes, matched receives and partitions.

func (c *communicator) iprobe(source, tag int, flag *int32, s *status) error {
	found, ok, err := c.Iprobe(source, tag)
	if *flag = cBool(ok); !ok {
		return err
	}
	return s.set(found, err)
}

// A message is Go's side of an MPI_Message.
type message struct {
	*mpi.Message
	owner *errorOwner
}

var messages pool[message]

func (c *communicator) mprobe(source, tag int, h *handle, s *status) error {
	m, found, err := c.Mprobe(source, tag)
	return c.setAside(m, found, err, h, s)
}

func (c *communicator) improbe(source, tag int, flag *int32, h *handle, s *status) error {
	m, found, err := c.Improbe(source, tag)
	*flag = cBool(m != nil)
	return c.setAside(m, found, err, h, s)
}

func (c *communicator) setAside(m *mpi.Message, found mpi.Status, err error, h *handle, s *status) error {
	switch {
	case m == nil:
		*h = messageNull
		return err
	case found.Source == mpi.ProcNull:
		*h = messageNoProc
	default:
		var aside *message
		*h, aside = messages.take(messageMark)
		*aside = message{m, c.owner}
	}
	return s.set(found, err)
}

// takeMessage uses up a handle. The Message is nil for MPI_MESSAGE_NO_PROC.
func takeMessage(h *handle) (taken message) {
	if m := messages.find(*h); m != nil {
		taken = *m
		messages.give(*h)
	} else if *h != messageNoProc {
		refuse(errRequest, "%#x is no message: it is null, or has been received", *h)
	}
	*h = messageNull
	return taken
}

func mrecv(b mpi.Buffer, h *handle, s *status) error {
	m := takeMessage(h)
	if m.Message == nil {
		return s.set(procNullStatus, nil)
	}
	return owned(s.set(m.Recv(b)), m.owner)
}

func imrecv(b mpi.Buffer, h *handle, r *requestHandle) error {
	m := takeMessage(h)
	if m.Message == nil {
		r.create(noOwner, nil).status = procNullStatus
		return nil
	}
	return owned(r.start(m.owner, m.Irecv(b)), m.owner)
}

func (h requestHandle) ready(partitions ...int) error {
	r := h.need()
	return owned(r.operation.Pready(partitions...), r.owner)
}

func (h requestHandle) readyRange(low, high int) (err error) {
	const batch = 4096 // so that a wrong range takes no memory
	for ; low <= high && err == nil; low += batch {
		partitions := make([]int, min(high-low+1, batch))
		for i := range partitions {
			partitions[i] = low + i
		}
		err = h.ready(partitions...)
	}
	return err
}

func (h requestHandle) arrived(partition int, flag *int32) error {
	r := h.find()
	if r == nil {
		return setFlag(flag, true)
	}
	arrived, err := r.operation.Parrived(partition)
	*flag = cBool(arrived)
	return owned(err, r.owner)
}
