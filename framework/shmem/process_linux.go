package shmem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Invariant: an address is that of heap memory, which Go never moves, and its
// owner keeps that memory alive for as long as a peer may use the address.

// Address returns what another process needs in order to reach memory, which
// must be on the heap and be kept alive meanwhile.
func Address(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

// ReadProcess fills dst from an address in process pid, with a single copy. It
// returns when the copy is over, and needs nothing of that process. After an error,
// such as the kernel's refusal, a part may have been copied.
func ReadProcess(pid int, dst []byte, address uint64) error {
	return os.NewSyscallError("process_vm_readv", copyProcess(unix.SYS_PROCESS_VM_READV, pid, dst, address))
}

// WriteProcess copies src to an address in process pid, on the terms of [ReadProcess].
func WriteProcess(pid int, address uint64, src []byte) error {
	return os.NewSyscallError("process_vm_writev", copyProcess(unix.SYS_PROCESS_VM_WRITEV, pid, src, address))
}

// The calls are raw, since otherwise the runtime hands our processor to another
// thread in mid-copy. Each is therefore kept short, so as not to hold up a
// garbage collection.
const bytesPerCall = 2 << 20

func copyProcess(trap uintptr, pid int, local []byte, address uint64) error {
	for len(local) > 0 {
		length := min(len(local), bytesPerCall)
		here := unix.Iovec{Base: &local[0]}
		here.SetLen(length)
		there := unix.RemoteIovec{Base: uintptr(address), Len: length}
		copied, _, errno := unix.RawSyscall6(trap, uintptr(pid),
			uintptr(unsafe.Pointer(&here)), 1, uintptr(unsafe.Pointer(&there)), 1, 0)
		switch {
		case errno == unix.EINTR:
		case errno != 0:
			return errno
		case copied == 0:
			return unix.EFAULT
		default:
			local, address = local[copied:], address+uint64(copied)
		}
	}
	return nil
}
