package rma

import (
	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/errs"
)

// CheckRoom returns why this node cannot hold that many bytes, or nil. Pages are only
// taken when touched, and the Go runtime dies if it is refused them, so it is asked beforehand.
func CheckRoom(bytes int) error {
	if limit := memoryLimit(); uint64(bytes) > limit {
		return errs.New(errs.ErrArg, "the window needs %d bytes on a node that has %d", bytes, limit)
	}
	trial, err := unix.Mmap(-1, 0, max(bytes, 1), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return errs.New(errs.ErrArg, "the window needs %d bytes, which the system refuses (see ulimit -v): %w", bytes, err)
	}
	return unix.Munmap(trial)
}
