package tcp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

const (
	// tlsBatchBytes is how much of a payload is encrypted for one system call.
	tlsBatchBytes = 64 << 10
	// tlsBufferBytes adds room for a link's buffer, and for the records' headers and tags.
	tlsBufferBytes = tlsBatchBytes + bufferBytes + 1<<10
)

// tlsBuffers hold records. A rank's links share them, so that a link has one of its
// own only while its socket is full.
type tlsBuffers struct {
	arrived []byte
	spares  spares
}

// recordConn is the connection beneath crypto/tls. It is the socket during the handshake,
// and then memory, which never blocks.
type recordConn struct {
	net.Conn
	buffers *tlsBuffers // nil during the handshake
	in, out []byte
}

// Read times out when in is empty, which crypto/tls allows within a record.
func (c *recordConn) Read(p []byte) (int, error) {
	switch {
	case c.buffers == nil:
		return c.Conn.Read(p)
	case len(c.in) == 0:
		return 0, os.ErrDeadlineExceeded
	}
	n := copy(p, c.in)
	c.in = c.in[n:]
	return n, nil
}

// Write takes everything, since crypto/tls cannot resume a write.
func (c *recordConn) Write(p []byte) (int, error) {
	if c.buffers == nil {
		return c.Conn.Write(p)
	}
	if c.out == nil {
		c.out = c.buffers.spares.take(tlsBufferBytes)[:0]
	}
	c.out = append(c.out, p...)
	return len(p), nil
}

// tlsStream encrypts and decrypts one link. After detach it is used only inside the engine.
type tlsStream struct {
	conn    *tls.Conn
	records recordConn
	// encrypted counts the bytes that went into records, and that write has yet to report.
	encrypted int
	sent      int // of records.out
}

// detach ends the handshake's use of the socket.
func (s *tlsStream) detach(buffers *tlsBuffers) {
	if buffers.arrived == nil {
		buffers.arrived = make([]byte, tlsBufferBytes)
	}
	s.records.Conn, s.records.buffers = nil, buffers
}

// write is like socket.write. Bytes count as written once the kernel has all of their
// records, so until then the caller must offer the same bytes first.
func (s *tlsStream) write(to socket, head, tail []byte) (written int, errno syscall.Errno) {
	if s.encrypted > len(head)+len(tail) {
		// The records hold a payload, which must not arrive before Send has taken it.
		return 0, syscall.EAGAIN
	}
	for len(head)+len(tail) > 0 {
		if s.encrypted == 0 {
			if !s.encrypt(head) || !s.encrypt(tail[:min(len(tail), tlsBatchBytes)]) {
				return 0, syscall.EPROTO
			}
		}
		if errno = s.flush(to); errno != 0 {
			break
		}
		fromHead := min(s.encrypted, len(head))
		head, tail = head[fromHead:], tail[s.encrypted-fromHead:]
		written, s.encrypted = written+s.encrypted, 0
	}
	if written > 0 {
		return written, 0
	}
	return 0, errno
}

// encrypt fails only after decrypt has.
func (s *tlsStream) encrypt(plain []byte) (ok bool) {
	if len(plain) == 0 {
		return true
	}
	n, err := s.conn.Write(plain)
	s.encrypted += n
	return err == nil
}

// flush returns 0 once the kernel has every record.
func (s *tlsStream) flush(to socket) syscall.Errno {
	r := &s.records
	if r.out == nil {
		return 0
	}
	n, errno := to.write(r.out[s.sent:], nil)
	if errno != 0 {
		return errno
	}
	if s.sent += n; s.sent < len(r.out) {
		return syscall.EAGAIN
	}
	r.buffers.spares.give(r.out[:cap(r.out)])
	r.out, s.sent = nil, 0
	return 0
}

// decrypt gives d all that arrived completes. So TLS keeps only a part of a record, and
// whatever is left to do makes the socket readable.
func (s *tlsStream) decrypt(arrived []byte, d *decoder) error {
	s.records.in = arrived
	for {
		n, err := s.conn.Read(d.space())
		if n > 0 {
			if err := d.advance(n); err != nil {
				return err
			}
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return fmt.Errorf("what came over its tcp connection was changed on the way: %w", err)
		}
	}
}
