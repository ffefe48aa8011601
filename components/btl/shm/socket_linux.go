package shm

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/shmem"
)

// network keeps message boundaries, so a greeting and its segment come whole.
const network = "unixpacket"

// greetingTimeout is how long a silent client is put up with. A rank greets as it
// connects, but may be stopped in between on a loaded machine.
const greetingTimeout = time.Minute

var errEnded = errors.New("its process has ended")

// listen opens an abstract socket, which leaves no file behind.
func (c *component) listen() (err error) {
	address := "@mica-" + rand.Text()
	if c.listener, err = net.ListenUnix(network, &net.UnixAddr{Net: network, Name: address}); err != nil {
		return err
	}
	c.sockets = map[*net.UnixConn]struct{}{}
	c.env.Publish([]byte(address))
	c.goroutines.Go(func() {
		for {
			socket, err := c.listener.AcceptUnix()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				c.env.Logger().Warn("cannot accept a peer; trying again", "error", err)
				time.Sleep(time.Second)
			default:
				c.serve(socket, func() { c.welcome(socket) })
			}
		}
	})
	return nil
}

// serve runs f on a goroutine that owns socket.
func (c *component) serve(socket *net.UnixConn, f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		_ = socket.Close()
		return
	}
	c.sockets[socket] = struct{}{}
	c.goroutines.Go(func() {
		f()
		_ = socket.Close() // Close may just have done so
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sockets, socket)
	})
}

// greeting is the sender's rank, and proof that it knows the job's secret which
// is good for this pair of ranks alone.
func (c *component) greeting(from, to int) []byte {
	greeting := binary.LittleEndian.AppendUint32(nil, uint32(from))
	proof := hmac.New(sha256.New, c.env.Secret())
	fmt.Fprintf(proof, "shm %d %d", from, to)
	return proof.Sum(greeting)
}

// peerProcess returns the id of the process at the other end, which must be the
// same user's. It is 0 if that process is in another pid namespace.
func peerProcess(socket *net.UnixConn) (pid int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) { peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(err, peerErr); err != nil {
		return 0, err
	}
	if int(peer.Uid) != os.Geteuid() {
		return 0, fmt.Errorf("the peer runs as user %d, not %d", peer.Uid, os.Geteuid())
	}
	return int(peer.Pid), nil
}

// dial hands a segment to peer. It does not wait for the peer to take it.
func (c *component) dial(peer int, segment *os.File) (socket *net.UnixConn, pid int, err error) {
	address, _, err := c.env.Lookup(peer)
	if err != nil {
		return nil, 0, err
	}
	if socket, err = net.DialUnix(network, nil, &net.UnixAddr{Net: network, Name: string(address)}); err != nil {
		return nil, 0, err
	}
	if pid, err = peerProcess(socket); err == nil {
		_, _, err = socket.WriteMsgUnix(c.greeting(c.env.Rank(), peer), unix.UnixRights(int(segment.Fd())), nil)
	}
	if err != nil {
		_ = socket.Close()
		return nil, 0, err
	}
	return socket, pid, nil
}

// welcome takes a peer's ring, or drops a stranger.
func (c *component) welcome(socket *net.UnixConn) {
	peer, file, err := c.readGreeting(socket)
	if err != nil {
		c.env.Logger().Info("dropped a connection", "reason", err)
		return
	}
	segment, err := shmem.Map(file)
	if err != nil {
		c.env.Go(func() { c.rings.Fail(peer, fmt.Errorf("its ring cannot be mapped: %w", err)) })
		return
	}
	_ = file.Close() // the mapping is enough
	c.keep(segment)
	c.env.Go(func() {
		if err := c.rings.AddReader(peer, segment.Bytes, doorbell(socket)); err != nil {
			c.rings.Fail(peer, err)
		}
	})
	c.watch(peer, socket)
}

func (c *component) readGreeting(socket *net.UnixConn) (peer int, segment *os.File, err error) {
	if _, err := peerProcess(socket); err != nil {
		return 0, nil, err
	}
	if err := socket.SetReadDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return 0, nil, err
	}
	greeting, control := make([]byte, 4+sha256.Size), make([]byte, unix.CmsgLen(4))
	_, controlBytes, _, _, err := socket.ReadMsgUnix(greeting, control)
	if err != nil {
		return 0, nil, err
	}
	// The buffer has room for one descriptor; the kernel discards any others.
	if messages, _ := unix.ParseSocketControlMessage(control[:controlBytes]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			segment = os.NewFile(uintptr(fds[0]), "segment")
		}
	}
	peer = int(binary.LittleEndian.Uint32(greeting))
	if !hmac.Equal(greeting, c.greeting(peer, c.env.Rank())) {
		_ = segment.Close() // harmless if nil
		return 0, nil, errors.New("it does not know the job's secret")
	}
	if segment == nil {
		c.env.Logger().Warn("a peer's ring was lost; is the limit on open files too low?", "peer", peer)
		return 0, nil, errors.New("its ring was lost")
	}
	return peer, segment, socket.SetReadDeadline(time.Time{})
}

// watch turns a peer's rings of the doorbell into wake-ups, until it ends.
func (c *component) watch(peer int, socket *net.UnixConn) {
	var rung [1]byte
	for {
		_, err := socket.Read(rung[:])
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			c.env.Go(func() { c.rings.Fail(peer, errEnded) })
			return
		}
		c.env.Wake()
	}
}

var bell = []byte{1}

// doorbell returns what wakes the other end. It never blocks, since a ring rings
// once for each of the peer's sleeps; if it fails, watch finds out why.
func doorbell(socket *net.UnixConn) func() {
	return func() { _, _ = socket.Write(bell) }
}
