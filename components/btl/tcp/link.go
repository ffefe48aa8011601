package tcp

import (
	"errors"
	"io"
	"syscall"

	"github.com/mica-mpi/mica/framework/btl"
)

const (
	// copyBytes is the longest payload that is cheaper to copy behind its prefix
	// than to hand to the kernel as a second piece.
	copyBytes = 1 << 10
	// readsPerPoll keeps one busy peer from holding up the others.
	readsPerPoll = 4
)

var errHungUp = errors.New("it closed its tcp connection")

// link is the connection with one peer. It is used only inside the engine.
type link struct {
	transport *transport
	socket    socket
	closer    io.Closer  // of socket
	tls       *tlsStream // nil without TLS
	in        decoder
	err       error // why the link is, or is about to be reported as, failed

	out    []byte // taken, but not yet written
	queued bool   // listed in transport.unflushed
	// begun means that a frame's prefix is in out, and that its payload goes to the
	// kernel directly. written is how much of that payload the kernel has.
	begun   bool
	written int
	refused bool // Send will be called again, and needs room in the socket

	remote        bool
	wasUnanswered bool // at the watchdog's last check
}

func (l *link) connected() bool { return l.socket != noSocket }

func (l *link) Send(header *btl.Header, payload []byte, more bool) bool {
	if !l.connected() || l.err != nil {
		return false
	}
	taken := l.take(header, payload, more)
	l.refused = !taken
	if len(l.out) > 0 && !l.queued {
		l.queued = true
		l.transport.unflushed = append(l.transport.unflushed, l)
	}
	return taken
}

func (l *link) take(header *btl.Header, payload []byte, more bool) bool {
	if !l.begun {
		size := prefixBytes + len(payload)
		copied := len(payload) <= copyBytes || more && size <= bufferBytes/4
		if !copied {
			size = prefixBytes
		}
		if size > cap(l.out)-len(l.out) {
			if l.write(nil); size > cap(l.out)-len(l.out) {
				return false
			}
		}
		l.out = appendPrefix(l.out, header, len(payload))
		if copied {
			if l.out = append(l.out, payload...); !more {
				l.write(nil)
			}
			return l.err == nil
		}
		l.begun, l.written = true, 0
	}
	l.written += l.write(payload[l.written:])
	l.begun = l.written < len(payload)
	return !l.begun
}

// write gives the kernel as much of out and then tail as it will take, and
// returns how much of tail that was.
func (l *link) write(tail []byte) int {
	l.transport.noteWrite()
	var n int
	var errno syscall.Errno
	if l.tls == nil {
		n, errno = l.socket.write(l.out, tail)
	} else {
		n, errno = l.tls.write(l.socket, l.out, tail)
	}
	if errno != 0 {
		if !temporary(errno) {
			l.transport.markFailed(l, errno)
		}
		return 0
	}
	l.transport.progressed = true
	fromOut := min(n, len(l.out))
	l.out = append(l.out[:0], l.out[fromOut:]...)
	return n - fromOut
}

// temporary reports whether a call that failed so may succeed at a later poll.
func temporary(errno syscall.Errno) bool {
	return errno == syscall.EAGAIN || errno == syscall.EINTR || errno == syscall.ENOBUFS || errno == syscall.ENOMEM
}

// receive delivers what has arrived, and reports whether there may be more.
func (l *link) receive() (more bool) {
	for range readsPerPoll {
		space := l.in.space()
		if l.tls != nil {
			space = l.transport.tlsBuffers.arrived
		}
		n, errno := l.socket.read(space)
		switch {
		case errno != 0:
			if !temporary(errno) {
				l.transport.markFailed(l, errno)
			}
			return false
		case n == 0:
			l.transport.markFailed(l, errHungUp)
			return false
		}
		l.transport.progressed = true
		l.transport.noteRead()
		var err error
		if l.tls == nil {
			err = l.in.advance(n)
		} else {
			err = l.tls.decrypt(space[:n], &l.in)
		}
		if err != nil {
			l.abandon(err)
			return false
		}
		if n < len(space) {
			return false
		}
	}
	return true
}

// abandon fails a link whose input makes no sense, and reads no more of it.
func (l *link) abandon(cause error) {
	l.transport.markFailed(l, cause)
	l.transport.disconnect(l)
}
