package shmem

import (
	"bytes"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// MADV_COLLAPSE itself would overrule an administrator who has turned huge pages off.
var hugePagesAllowed = sync.OnceValue(func() bool {
	mode, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return err == nil && !bytes.Contains(mode, []byte("[never]"))
})

// collapse asks for one huge page at that address. A refusal only leaves it as it was.
func collapse(page uint64) {
	if hugePagesAllowed() {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(page), hugePageBytes, unix.MADV_COLLAPSE)
	}
}
