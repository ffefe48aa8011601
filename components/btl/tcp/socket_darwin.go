package tcp

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// read fills some of p, which is not empty.
func (s socket) read(p []byte) (int, syscall.Errno) { return result(unix.Read(int(s), p)) }

// write sends some of head and then tail, of which one is not empty.
func (s socket) write(head, tail []byte) (int, syscall.Errno) {
	return result(unix.Writev(int(s), [][]byte{head, tail}))
}

func result(n int, err error) (int, syscall.Errno) {
	errno, _ := errors.AsType[syscall.Errno](err)
	return n, errno
}

// tuneForLoopback has nothing to change here.
func (s socket) tuneForLoopback() {}
