package shm

import (
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/shmem"
)

// dialer hands one peer the ring that this rank writes to it.
type dialer struct {
	*component
	peer    int
	address string
	ring    *shmem.Segment
	// socket is stored before the peer can have the ring, and so ask to be woken.
	socket atomic.Pointer[net.UnixConn]
	pid    int
}

func (c *component) connect(peer int) (btl.Endpoint, error) {
	d := &dialer{component: c, peer: peer}
	var err error
	if d.address, err = c.addressOf(peer); err == nil {
		d.ring, err = shmem.Create(c.ringBytes)
	}
	if err != nil {
		return nil, c.shortageOr(err, err)
	}
	switch err := d.try(); {
	case err == nil:
		c.memory.pids[peer] = d.pid
	case hasEnded(err):
		_ = d.ring.Close() // fails only for memory that is not mapped
		return nil, errs.New(errs.ErrProcFailed, "%w", errEnded)
	case sockets.Temporary(err) && sockets.Shortage(c.env.Rank(), err) == nil && c.spawn(d.retry):
		// Frames wait in the ring meanwhile. In a shortage, the next btl may need less.
	default:
		_ = d.ring.Close()
		return nil, c.shortageOr(err, err)
	}
	c.keep(d.ring)
	return c.rings.AddWriter(d.ring.Bytes, func() { c.wake(d.socket.Load()) })
}

func hasEnded(err error) bool {
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}

// try sends the ring. It does not wait for the peer to take it.
func (d *dialer) try() error {
	socket, err := net.DialUnix(network, nil, &net.UnixAddr{Net: network, Name: d.address})
	if err != nil {
		return err
	}
	d.socket.Store(socket)
	if d.pid, err = peerProcess(socket); err == nil {
		_, _, err = socket.WriteMsgUnix(greeting(d.env.Secret(), d.env.Rank(), d.peer), unix.UnixRights(int(d.ring.File.Fd())), nil)
	}
	if err != nil {
		_ = socket.Close()
		return err
	}
	_ = d.ring.File.Close() // the mapping is enough
	d.serve(socket, func() { d.watch(d.peer, socket) })
	return nil
}

func (d *dialer) retry() {
	switch err := sockets.Retry(d.ctx, d.connectTimeout.Get(), d.try); {
	case d.ctx.Err() != nil:
	case err == nil:
		d.env.Go(func() { d.memory.pids[d.peer] = d.pid })
	case hasEnded(err):
		d.fail(d.peer, errEnded)
	default:
		d.fail(d.peer, d.shortageOr(err, fmt.Errorf("no connection within %s=%v: %w", d.connectTimeout.Name(), d.connectTimeout.Get(), err)))
	}
}
