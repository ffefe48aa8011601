package rma

import (
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// memoryLimit returns the machine's memory and swap, or its container's limit if that is less.
func memoryLimit() uint64 {
	limit := uint64(math.MaxInt)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		limit = (info.Totalram + info.Totalswap) * uint64(info.Unit)
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // absent outside a container, and "max" for no limit
	if container, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		limit = min(limit, container)
	}
	return limit
}
