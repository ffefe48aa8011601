package shmem

import (
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// segmentBytes is the address space that this process's segments take.
var segmentBytes atomic.Int64

// checkAddressSpace fails once segments take more address space than ulimit -v has
// left. The Go runtime dies if its heap cannot grow.
func checkAddressSpace() error {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return nil
	}
	var pages uint64
	statm, _ := os.ReadFile("/proc/self/statm") // without it, only the segments count
	_, _ = fmt.Sscan(string(statm), &pages)
	segments := uint64(segmentBytes.Load())
	if used := max(pages*uint64(os.Getpagesize()), segments); used+segments > limit.Cur {
		return fmt.Errorf("the process has %d MiB of addresses, %d in shared segments, and ulimit -v allows %d: %w",
			used>>20, segments>>20, limit.Cur>>20, unix.ENOMEM)
	}
	return nil
}
