//go:build !linux

package rma

import (
	"math"

	"golang.org/x/sys/unix"
)

// memoryLimit returns the machine's memory.
func memoryLimit() uint64 {
	if bytes, err := unix.SysctlUint64("hw.memsize"); err == nil {
		return bytes
	}
	return math.MaxInt
}
