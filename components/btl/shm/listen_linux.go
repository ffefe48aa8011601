package shm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/shmem"
)

// greetingTimeout is how long a client may stay silent. A rank greets as it
// connects, but may be stopped in between on a loaded machine.
const greetingTimeout = time.Minute

// listen opens an abstract socket, which leaves no file behind.
func (c *component) listen() (address string, err error) {
	address = "@mica-" + rand.Text()
	listener, err := net.ListenUnix(network, &net.UnixAddr{Net: network, Name: address})
	if err != nil {
		return "", err
	}
	serve := sockets.Acceptor{
		Rank: c.env.Rank(), Logger: c.env.Logger(), Timeout: c.connectTimeout.Get(),
		Admit: func(conn net.Conn) {
			socket := conn.(*net.UnixConn)
			c.serve(socket, func() { c.admit(socket) })
		},
		Refuse: func(conn net.Conn, shortage error) {
			socket := conn.(*net.UnixConn)
			if peer, _ := c.takeGreeting(socket, func(*os.File) error { return nil }); peer != noPeer {
				c.refuse(socket, peer, shortage)
			}
		},
	}.Start(c.ctx, listener)
	if !c.spawn(serve) {
		serve() // which only cleans up
	}
	return address, nil
}

// admit takes a peer's ring, or drops a client that lacks the job's secret.
func (c *component) admit(socket *net.UnixConn) {
	var ring *shmem.Segment
	peer, err := c.takeGreeting(socket, func(file *os.File) (err error) {
		if file == nil {
			return unix.EMFILE // the kernel drops a descriptor that the process has no room for
		}
		ring, err = shmem.Map(file)
		return err
	})
	switch {
	case peer == noPeer:
		c.env.Logger().Info("dropped a connection", "reason", err)
		return
	case err != nil:
		c.refuse(socket, peer, c.shortageOr(err, fmt.Errorf("rank %d cannot map the ring of rank %d: %w", c.env.Rank(), peer, err)))
		return
	}
	c.keep(ring)
	c.env.Go(func() {
		if err := c.rings.AddReader(peer, ring.Bytes, func() { c.wake(socket) }); err != nil {
			c.rings.Fail(peer, err)
		}
	})
	c.watch(peer, socket)
}

// refuse gives up on peer, and tells it why, so that it does not count this rank as dead.
func (c *component) refuse(socket *net.UnixConn, peer int, cause error) {
	if c.ctx.Err() == nil {
		_, _ = socket.Write([]byte(cause.Error())) // else the peer sees the socket close
		c.fail(peer, cause)
	}
}

// takeGreeting returns the rank at the other end, or noPeer. It calls use with the
// greeting's ring, or nil if there is none, and retries while the error is temporary.
func (c *component) takeGreeting(socket *net.UnixConn, use func(ring *os.File) error) (peer int, err error) {
	if _, err := peerProcess(socket); err != nil {
		return noPeer, err
	}
	peer = noPeer
	err = sockets.Retry(c.ctx, c.connectTimeout.Get(), func() error {
		_ = socket.SetReadDeadline(time.Now().Add(greetingTimeout)) // fails only if closed, as the read then does
		packet, ring, err := peek(socket)
		if err != nil {
			return err
		}
		defer ring.Close() // harmless if nil or closed, and a mapping outlives it
		if peer, err = checkGreeting(c.env.Secret(), packet, c.env.Rank()); err != nil {
			return err
		}
		return use(ring)
	})
	_, _ = socket.Read(make([]byte, 1)) // discards the packet, if there is one
	_ = socket.SetReadDeadline(time.Time{})
	return peer, err
}

// peek waits for a packet, and returns it with its descriptor. It leaves both in the
// socket, since a process that has no room for the descriptor would lose it.
func peek(socket *net.UnixConn) (packet []byte, file *os.File, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, nil, err
	}
	// There is room for one descriptor; the kernel withholds any others.
	packet, control := make([]byte, greetingBytes+1), make([]byte, unix.CmsgLen(4))
	var packetBytes, controlBytes int
	var peekErr error
	err = raw.Read(func(fd uintptr) bool {
		packetBytes, controlBytes, _, _, peekErr = unix.Recvmsg(int(fd), packet, control, unix.MSG_PEEK|unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(peekErr, unix.EAGAIN)
	})
	if err != nil {
		return nil, nil, err
	}
	if peekErr != nil {
		return nil, nil, os.NewSyscallError("recvmsg", peekErr)
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlBytes]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			file = os.NewFile(uintptr(fds[0]), "ring")
		}
	}
	return packet[:packetBytes], file, nil
}
