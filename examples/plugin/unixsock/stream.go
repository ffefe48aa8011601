package unixsock

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/mica-mpi/mica/framework/btl"
)

// On the wire a frame is its sender's rank, its payload's length and the four
// words of its header, each in eight bytes, and then the payload.
const prefixBytes = 6 * 8

// writer is the endpoint of one peer.
type writer struct {
	fd, rank int
	lose     func(cause error)
	frame    []byte
	unsent   []byte // the end of frame, which the socket has not yet taken
	broken   bool
}

// Send copies the frame, so it takes either all of it or none.
func (w *writer) Send(header *btl.Header, payload []byte, _ bool) bool {
	if w.broken || len(w.unsent) > 0 {
		return false
	}
	w.frame = w.frame[:0]
	for _, word := range [...]uint64{uint64(w.rank), uint64(len(payload)), header[0], header[1], header[2], header[3]} {
		w.frame = binary.NativeEndian.AppendUint64(w.frame, word)
	}
	w.frame = append(w.frame, payload...)
	w.unsent = w.frame
	w.flush()
	return true
}

func (w *writer) flush() (worked bool) {
	if len(w.unsent) == 0 {
		return false
	}
	n, err := syscall.Write(w.fd, w.unsent)
	switch {
	case notReady(err):
		return false
	case err != nil:
		w.broken, w.unsent = true, nil
		w.lose(err)
	default:
		w.unsent = w.unsent[n:]
	}
	return true
}

// reader receives from one peer, whose rank is -1 until its first frame.
type reader struct {
	fd, peer int
	received []byte
}

// read takes what the socket has, and delivers the frames that are whole.
func (r *reader) read(receiver btl.Receiver) (worked bool, err error) {
	r.received = slices.Grow(r.received, 64<<10)
	n, err := syscall.Read(r.fd, r.received[len(r.received):cap(r.received)])
	switch {
	case notReady(err):
		return false, nil
	case err != nil:
		return true, err
	case n == 0:
		return true, io.EOF
	}
	rest := r.received[:len(r.received)+n]
	word := func(i int) uint64 { return binary.NativeEndian.Uint64(rest[8*i:]) }
	for len(rest) >= prefixBytes && len(rest) >= prefixBytes+int(word(1)) {
		end := prefixBytes + int(word(1))
		r.peer = int(word(0))
		receiver.Deliver(r.peer, &btl.Header{word(2), word(3), word(4), word(5)}, rest[prefixBytes:end])
		rest = rest[end:]
	}
	r.received = append(r.received[:0], rest...)
	return true, nil
}

func notReady(err error) bool { return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) }

// socket returns a descriptor that attach has bound or connected to path. The
// engine polls descriptors itself, so package net would only be in the way.
func socket(path string, attach func(int, syscall.Sockaddr) error) (int, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		err = adopt(fd)
	}
	if err == nil {
		if err = attach(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
			syscall.Close(fd)
		}
	}
	if err != nil {
		return -1, fmt.Errorf("socket %s: %w", path, err)
	}
	return fd, nil
}

func listen(fd int, address syscall.Sockaddr) error {
	if err := syscall.Bind(fd, address); err != nil {
		return err
	}
	return syscall.Listen(fd, 4096)
}

// adopt makes fd nonblocking and private to this process, or else closes it.
func adopt(fd int) error {
	syscall.CloseOnExec(fd)
	err := syscall.SetNonblock(fd, true)
	if err != nil {
		syscall.Close(fd)
	}
	return err
}
