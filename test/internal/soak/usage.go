package soak

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/prometheus/procfs"
)

// Usage is what a process holds, on Linux.
type Usage struct {
	HeapKiB int // live
	// ResidentKiB leaves out the executable, whose pages come and go with the kernel's cache.
	ResidentKiB              int
	Mappings, SharedSegments int
	Descriptors, Sockets     int
	Goroutines               int
}

// ReportUsage writes a line for [Parse].
func ReportUsage(out io.Writer) error {
	runtime.GC() // a sync.Pool is empty after two collections
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	status, statusErr := self.NewStatus()
	descriptors, descriptorsErr := self.FileDescriptorTargets()
	maps, mapsErr := os.ReadFile("/proc/self/maps")
	if err := errors.Join(statusErr, descriptorsErr, mapsErr); err != nil {
		return err
	}
	return report(out, Usage{
		HeapKiB:        int(heap.HeapAlloc >> 10),
		ResidentKiB:    int((status.RssAnon + status.RssShmem) >> 10),
		Mappings:       strings.Count(string(maps), "\n"),
		SharedSegments: strings.Count(string(maps), "/memfd:"),
		Descriptors:    len(descriptors),
		Sockets:        strings.Count(strings.Join(descriptors, " "), "socket:"),
		Goroutines:     runtime.NumGoroutine(),
	})
}

// least returns the least of each figure. That leaves out what a scrape or a message holds for a moment.
func least(samples []Usage) Usage {
	u := samples[0]
	for _, s := range samples {
		u = Usage{
			min(u.HeapKiB, s.HeapKiB), min(u.ResidentKiB, s.ResidentKiB), min(u.Mappings, s.Mappings), min(u.SharedSegments, s.SharedSegments),
			min(u.Descriptors, s.Descriptors), min(u.Sockets, s.Sockets), min(u.Goroutines, s.Goroutines),
		}
	}
	return u
}

// CheckFlat compares the last eighth of a survivor's samples with the first at the same size of
// job, and describes both. Those after the kills must also show that the dead ranks' sockets were closed.
func CheckFlat(samples []Usage, dead int) (description string, err error) {
	const eighth = Stages / 8
	first, middle, last := samples[0], least(samples[Stages/2:][:eighth]), least(samples[Stages-eighth:])
	for _, figure := range []struct {
		name        string
		last, limit int
	}{
		{"KiB of heap", last.HeapKiB, middle.HeapKiB + 1536},
		{"resident KiB", last.ResidentKiB, middle.ResidentKiB + 6144},
		{"mappings", last.Mappings, middle.Mappings + 24},
		{"shared segments", last.SharedSegments, first.SharedSegments + 6},
		{"descriptors", last.Descriptors, min(middle.Descriptors, first.Descriptors-dead)},
		{"goroutines", last.Goroutines, middle.Goroutines + 4},
	} {
		if figure.last > figure.limit {
			err = errors.Join(err, fmt.Errorf("it ends with %d %s, want at most %d", figure.last, figure.name, figure.limit))
		}
	}
	return fmt.Sprintf("first %+v, middle %v, last %v", first, middle, last), err
}
