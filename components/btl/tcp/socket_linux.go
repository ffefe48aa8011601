package tcp

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls are raw, which hides them from Go's scheduler. That is safe because
// none can block, and each moves at most a frame. Pointers are converted within
// the call's arguments, so their targets stay alive and in place.
//
// They use the socket calls, which skip the file layer that read and writev cross.

// read fills some of p, which is not empty.
func (s socket) read(p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(s), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
	return int(n), errno
}

// write sends some of head and then tail, of which one is not empty.
func (s socket) write(head, tail []byte) (int, syscall.Errno) {
	if len(head) == 0 {
		head, tail = tail, nil
	}
	if len(tail) == 0 {
		n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(s), uintptr(unsafe.Pointer(&head[0])), uintptr(len(head)), unix.MSG_NOSIGNAL, 0, 0)
		return int(n), errno
	}
	pieces := [2]unix.Iovec{{Base: &head[0]}, {Base: &tail[0]}}
	pieces[0].SetLen(len(head))
	pieces[1].SetLen(len(tail))
	message := unix.Msghdr{Iov: &pieces[0], Iovlen: 2}
	n, _, errno := syscall.RawSyscall(unix.SYS_SENDMSG, uintptr(s), uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL)
	return int(n), errno
}

// epollNow fills events, which is not empty, without waiting.
func epollNow(epoll int, events []unix.EpollEvent) []unix.EpollEvent {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return events[:n]
}

// tuneForLoopback picks the plainest congestion control, which any user may. The
// host's default may be BBR, whose pacing only slows a path that cannot congest.
func (s socket) tuneForLoopback() {
	_ = unix.SetsockoptString(int(s), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // else merely slower
}
