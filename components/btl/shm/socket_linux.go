package shm

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl/sockets"
)

// A socket carries three kinds of packet:
//
//	dialer   → a greeting, with the descriptor of its ring
//	either   → one byte, which wakes the other
//	acceptor → more than one byte: the text of why it cannot take the ring
const (
	// network keeps the packets apart.
	network       = "unixpacket"
	greetingBytes = 4 + sha256.Size
	reasonBytes   = 256
)

var (
	errEnded           = errors.New("its process has ended")
	errUnauthenticated = errors.New("it does not know the job's secret")
)

// greeting is the sender's rank, and proof that it knows the job's secret which
// is good for this pair of ranks alone.
func greeting(secret []byte, from, to int) []byte {
	proof := hmac.New(sha256.New, secret)
	fmt.Fprintf(proof, "shm %d %d", from, to)
	return proof.Sum(binary.LittleEndian.AppendUint32(nil, uint32(from)))
}

// checkGreeting returns the rank that sent packet.
func checkGreeting(secret, packet []byte, to int) (from int, err error) {
	if len(packet) == greetingBytes {
		if from = int(binary.LittleEndian.Uint32(packet)); hmac.Equal(packet, greeting(secret, from, to)) {
			return from, nil
		}
	}
	return noPeer, errUnauthenticated
}

const noPeer = -1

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

// spawn runs f on a goroutine that Close waits for, unless Close has begun.
func (c *component) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	c.goroutines.Go(f)
	return true
}

// serve runs f on a goroutine that owns socket.
func (c *component) serve(socket *net.UnixConn, f func()) {
	release := sockets.Hold(c.ctx, socket)
	if !c.spawn(func() { defer release(); f() }) {
		release()
	}
}

// fail is Rings.Fail for any goroutine.
func (c *component) fail(peer int, cause error) { c.env.Go(func() { c.rings.Fail(peer, cause) }) }

// watch turns a peer's bytes into wake-ups, until it ends.
func (c *component) watch(peer int, socket *net.UnixConn) {
	var n int
	packet := make([]byte, reasonBytes)
	read := func() (err error) {
		n, err = socket.Read(packet)
		return err
	}
	for {
		switch err := sockets.Retry(c.ctx, 0, read); {
		case c.ctx.Err() != nil:
			return
		case err != nil:
			c.fail(peer, c.shortageOr(err, errEnded))
			return
		case n > 1:
			c.fail(peer, errs.New(errs.ErrArg, "%s", packet[:n]))
			return
		}
		c.env.Wake()
	}
}

// shortageOr returns the shortage that err stands for, if any, or else other.
func (c *component) shortageOr(err, other error) error {
	if shortage := sockets.Shortage(c.env.Rank(), err); shortage != nil {
		return shortage
	}
	return other
}

var wakeUp = []byte{1}

// wake ends the sleep of the other end. It never blocks, since a ring asks once for
// each of the peer's sleeps. If the peer has gone, watch finds that out.
func (c *component) wake(socket *net.UnixConn) {
	if _, err := socket.Write(wakeUp); sockets.Temporary(err) {
		c.spawn(func() {
			_ = sockets.Retry(c.ctx, 0, func() error {
				_, err := socket.Write(wakeUp)
				return err
			})
		})
	}
}
