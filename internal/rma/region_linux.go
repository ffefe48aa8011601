package rma

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/shmem"
)

// A freed window keeps its addresses. Where the kernel puts segments, other mappings come and go
// among them and leave gaps, and each gap would cost a mapping for good. So the segments are
// moved end to end into regions, in which the kernel merges the freed ones.
//
// A region's addresses belong to it alone, and those below used are never given out again.
type region struct {
	start      unsafe.Pointer // not of the Go heap
	used, size int            // multiples of a page
	holds      int            // its windows that are not freed, and one while it is current
}

// regions is shared by all ranks of the process, as the addresses are.
var regions struct {
	sync.Mutex
	current   *region
	usedBytes int
}

// A new region is a quarter as large as all before it, within these bounds, unless its first segment needs more.
const minRegionBytes, maxRegionBytes = 16 << 20, 1 << 30

// place moves a segment's Bytes, which nothing may be using, and returns the function that
// retires it. If the kernel refuses, the segment stays where it is.
func place(s *shmem.Segment) (retire func()) {
	regions.Lock()
	defer regions.Unlock()
	r := moveToRegion(s)
	return func() {
		_ = s.Retire() // if it fails, the memory stays
		regions.Lock()
		defer regions.Unlock()
		r.release()
	}
}

func moveToRegion(s *shmem.Segment) *region {
	size := roundUp(len(s.Bytes), os.Getpagesize())
	if r := regions.current; r == nil || r.used+size > r.size {
		closeCurrent(0)
		reserved := max(size, min(roundUp(regions.usedBytes/4+1, minRegionBytes), maxRegionBytes))
		start, err := unix.MmapPtr(-1, 0, nil, uintptr(reserved), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
		if err != nil {
			return nil
		}
		regions.current = &region{start: start, size: reserved, holds: 1}
	}
	r := regions.current
	moved, err := unix.MremapPtr(unsafe.Pointer(unsafe.SliceData(s.Bytes)), uintptr(size),
		unsafe.Add(r.start, r.used), uintptr(size), unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED)
	if err != nil {
		closeCurrent(size) // the kernel may have unmapped those addresses, which are then anyone's
		return nil
	}
	s.Bytes = unsafe.Slice((*byte)(moved), len(s.Bytes))
	r.used, r.holds, regions.usedBytes = r.used+size, r.holds+1, regions.usedBytes+size
	return r
}

// closeCurrent gives back the current region's unused addresses, but for the first skipBytes.
func closeCurrent(skipBytes int) {
	r := regions.current
	if r != nil && r.used+skipBytes < r.size {
		_ = unix.MunmapPtr(unsafe.Add(r.start, r.used+skipBytes), uintptr(r.size-r.used-skipBytes)) // if it fails, they stay
	}
	r.release()
	regions.current = nil
}

// release drops a hold. After the last it maps zeros over the whole region at once, since the
// kernel frees a page table only then. A nil region has no holds.
func (r *region) release() {
	if r == nil {
		return
	}
	if r.holds--; r.holds == 0 && r.used > 0 {
		_, _ = unix.MmapPtr(-1, 0, r.start, uintptr(r.used), unix.PROT_READ|unix.PROT_WRITE,
			unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE) // if it fails, the tables stay
	}
}
