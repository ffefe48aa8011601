//go:build linux && cgo

package cabi

import (
	"testing"

	"github.com/mica-mpi/mica/internal/testjob"
)

// sumRecord stands for MPI_SUM, which a test cannot ask C for.
var sumRecord opRecord

func TestSmallAccessesDoNotAllocate(t *testing.T) {
	if testjob.Race {
		t.Skip("the race detector allocates")
	}
	if err := initialize(threadSingle, new(int32)); err != nil && session == nil {
		t.Fatal(err)
	}
	const int64Type, doubleType, runs = 0x258, 0x214, 100 // the handles are from constants.txt
	sumRecord.object.handle = 0x21
	sum := uintptr(addressOf(&sumRecord))
	var base address
	var h handle
	if err := comms.find(commSelf).allocateWindow(flavorAllocate, 7*8, 8, nil, &base, &h); err != nil {
		t.Fatal(err)
	}
	cells, win := array[int64](base, 7), uintptr(h)
	cell := func(i int) uintptr { return uintptr(addressOf(&cells[i])) }
	cells[0] = 1
	codes := enter_Win_lock_all(0, win)
	allocations := testing.AllocsPerRun(runs-1, func() {
		codes |= enter_Put(cell(0), 1, doubleType, 0, 1, 1, doubleType, win) |
			enter_Accumulate(cell(1), 1, int64Type, 0, 2, 1, int64Type, sum, win) |
			enter_Get(cell(3), 1, int64Type, 0, 2, 1, int64Type, win) |
			enter_Fetch_and_op(cell(0), cell(4), int64Type, 0, 5, sum, win) |
			enter_Compare_and_swap(cell(3), cell(4), cell(1), int64Type, 0, 6, win) |
			enter_Win_flush(0, win)
	})
	if want := [...]int64{1, runs - 1, runs, runs, runs - 1, runs, runs}; codes != 0 || allocations != 0 || [7]int64(cells) != want {
		t.Errorf("a round makes %v allocations, and all leave %v and the codes %#x; want 0, %v and 0", allocations, cells, codes, want)
	}
	if codes = enter_Win_unlock_all(win) | enter_Win_free(win); codes != 0 {
		t.Errorf("the end gives the codes %#x", codes)
	}
}
