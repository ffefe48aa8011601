package shmem

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyBusyMemoryIsMoved(t *testing.T) {
	const mib = 1 << 20
	for name, tc := range map[string]struct {
		address, bytes, copies int
		pause, moveTime        time.Duration
		want                   []uint64
	}{
		"nothing":             {address: 5 * mib, copies: 100},
		"too little":          {address: 5 * mib, bytes: mib, copies: 15},
		"enough":              {address: 5 * mib, bytes: mib, copies: 16, want: []uint64{4 * mib}},
		"too slowly":          {address: 5 * mib, bytes: mib, copies: 100, pause: period / 10},
		"ever more rarely":    {address: 5 * mib, bytes: mib, copies: 1000, want: []uint64{4 * mib, 4 * mib, 4 * mib}},
		"each page by itself": {address: 5 * mib, bytes: 4 * mib, copies: 16, want: []uint64{6 * mib, 4 * mib, 8 * mib}},
		"never after a stall": {address: 4 * mib, bytes: 4 * mib, copies: 100, moveTime: 2 * longestMove, want: []uint64{4 * mib}},
	} {
		var h HugePages
		var clock time.Time
		var moved []uint64
		for range tc.copies {
			clock = clock.Add(tc.pause)
			h.note(uint64(tc.address), tc.bytes, func() time.Time { return clock }, func(page uint64) {
				moved, clock = append(moved, page), clock.Add(tc.moveTime)
			})
		}
		if !slices.Equal(moved, tc.want) {
			t.Errorf("%s: moved %#x, want %#x", name, moved, tc.want)
		}
	}
}

func TestMovedMemoryKeepsItsContents(t *testing.T) {
	memory := make([]byte, 3*hugePageBytes)
	for i := range memory {
		memory[i] = byte(i % 251)
	}
	want := slices.Clone(memory)
	var h HugePages
	for range busyBytes / hugePageBytes {
		h.Note(memory)
	}
	if !slices.Equal(memory, want) {
		t.Error("the contents have changed")
	}
}
