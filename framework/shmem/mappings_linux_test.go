package shmem

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestUrgentSegmentsOutlastOptionalOnes(t *testing.T) {
	for _, limit := range []int{100, 1000, 65530, 1 << 20} {
		m := mappingCount{limit: limit, expires: time.Now().Add(time.Hour)}
		for _, reserve := range []func(int) int{reserveOfOptional, reserveOfCreate, reserveOfMap} {
			before := m.used
			for m.check(reserve) == nil {
				m.add(1)
			}
			if m.used == before || m.used >= limit {
				t.Errorf("of %d mappings, one use took those from %d to %d", limit, before, m.used)
			}
		}
		if err := m.check(reserveOfMap); !errors.Is(err, unix.ENOMEM) || !strings.Contains(err.Error(), "vm.max_map_count") {
			t.Errorf("the refusal is %v", err)
		}
		if m.add(-1); m.check(reserveOfMap) != nil {
			t.Error("a closed segment made no room")
		}
	}
}

func TestEstimateStandsWhileMappingsCannotBeCounted(t *testing.T) {
	m := mappingCount{read: func() (int, int, error) { return 0, 0, unix.EMFILE }}
	if err := m.check(reserveOfOptional); err != nil {
		t.Errorf("with no limit known: %v", err)
	}
	if m.used, m.limit, m.expires = 99, 100, (time.Time{}); m.check(reserveOfMap) == nil {
		t.Error("the last count was forgotten")
	}
}

func TestCountSeesEverySegment(t *testing.T) {
	const segments = 300
	before, _, _ := readMappings()
	for range segments {
		segment, err := Create(1)
		if err != nil {
			t.Fatal(err)
		}
		segment.File.Close()
		defer segment.Close()
	}
	if after, limit, err := readMappings(); err != nil || after < before+segments || after > before+2*segments || limit < after {
		t.Errorf("%d mappings became %d, of %d: %v", before, after, limit, err)
	}
}

func TestInterruptedCallsAreRepeated(t *testing.T) {
	results := []error{unix.EINTR, unix.EAGAIN, unix.EPERM, nil}
	calls := 0
	if _, err := repeat(func() (int, error) { calls++; return 0, results[calls-1] }); !errors.Is(err, unix.EPERM) {
		t.Errorf("got %v after %d calls", err, calls)
	}
	if _, err := repeat(func() (int, error) { return 0, unix.EAGAIN }); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("got %v", err)
	}
}
