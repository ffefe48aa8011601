package shmem

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The Go runtime dies if the kernel refuses it a mapping, so segments stop short of
// vm.max_map_count. Each use leaves some free for the next more urgent one: a
// segment that is optional, a new segment, a segment that a peer already writes to,
// and last the runtime.
func reserveOfOptional(limit int) int { return limit / 4 }
func reserveOfCreate(limit int) int   { return min(512, limit/8) }
func reserveOfMap(limit int) int      { return min(128, limit/16) }

// CheckHeadroom returns an error, which names the limit, once this process has used
// three quarters of the mappings that it may have, or its segments take more address
// space than ulimit -v has left. Ask it before creating or mapping a segment that you
// can do without, so that the rest is left to the transports and the Go runtime.
func CheckHeadroom() error { return cmp.Or(mappings.check(reserveOfOptional), checkAddressSpace()) }

// mappings is shared by all ranks of the process, as the limit is.
var mappings = mappingCount{read: readMappings}

// mappingCount estimates the process's mappings. Counting takes time in proportion
// to their number, so in between counts it only adds those of segments.
type mappingCount struct {
	read func() (used, limit int, err error)

	mu          sync.Mutex
	used, limit int // limit is 0 while it is unknown
	expires     time.Time
}

// countInterval is how many times as long as it took that a count is trusted.
const countInterval = 50

func (m *mappingCount) check(reserve func(limit int) int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if start := time.Now(); !start.Before(m.expires) {
		// Without /proc, or a descriptor to read it by, the estimate stands.
		if used, limit, err := m.read(); err == nil {
			m.used, m.limit = used, limit
		}
		m.expires = time.Now().Add(min(countInterval*time.Since(start), time.Second))
	}
	if m.limit > 0 && m.limit-m.used <= reserve(m.limit) {
		return fmt.Errorf("the process has %d mappings, and vm.max_map_count is %d: %w", m.used, m.limit, unix.ENOMEM)
	}
	return nil
}

func (m *mappingCount) add(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used += n
}

func readMappings() (used, limit int, err error) {
	text, err := os.ReadFile("/proc/sys/vm/max_map_count")
	if err != nil {
		return 0, 0, err
	}
	if limit, err = strconv.Atoi(string(bytes.TrimSpace(text))); err != nil {
		return 0, 0, err
	}
	maps, err := os.Open("/proc/self/maps")
	if err != nil {
		return 0, 0, err
	}
	defer maps.Close()
	var lines lineCounter
	_, err = maps.WriteTo(&lines)
	return int(lines), limit, err
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte{'\n'}))
	return len(text), nil
}
