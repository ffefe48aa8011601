package tcp

import (
	"io"
	"net"
	"sync"

	"golang.org/x/sys/unix"
)

// connection is a socket during the handshake, before it becomes a link.
type connection struct {
	*net.TCPConn
	disposed sync.Once
}

func newConnection(conn net.Conn) *connection { return &connection{TCPConn: conn.(*net.TCPConn)} }

// Close does nothing once detach has given the connection away.
func (c *connection) Close() (err error) {
	c.disposed.Do(func() { err = c.TCPConn.Close() })
	return err
}

// detach returns a descriptor for the socket that outlives Close, and what closes it.
// That is a duplicate, which Go's poller does not know. If the process can have no
// more descriptors it is the original, and each packet wakes a thread for nothing.
func (c *connection) detach() (s socket, closer io.Closer, err error) {
	raw, err := c.SyscallConn()
	if err == nil {
		err = raw.Control(func(original uintptr) {
			if duplicate, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0); err == nil {
				s, closer = socket(duplicate), socket(duplicate)
			} else {
				s = socket(original)
			}
		})
	}
	if err == nil && closer == nil {
		err = net.ErrClosed
		c.disposed.Do(func() { closer, err = c.TCPConn, nil })
	}
	return s, closer, err
}
