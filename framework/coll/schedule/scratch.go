package schedule

import (
	"math/bits"
	"sync"
)

// scratch is memory whose size is a power of two, and so at least 64-byte aligned.
type scratch struct{ bytes []byte }

// keptScratchBytes is the most that an idle run holds on to.
const keptScratchBytes = 16 << 10

var scratchPools [bits.UintSize]sync.Pool

func scratchClass(bytes int) int { return bits.Len(uint(max(bytes, 64) - 1)) }

// resize returns s if it is large enough, or else other scratch. s may be nil.
func (s *scratch) resize(bytes int) *scratch {
	if s != nil && len(s.bytes) >= bytes {
		return s
	}
	class := scratchClass(bytes)
	if pooled, ok := scratchPools[class].Get().(*scratch); ok {
		return pooled
	}
	return &scratch{make([]byte, 1<<class)}
}

// trim returns s if it is small, and otherwise pools it and returns nil.
func (s *scratch) trim() *scratch {
	if s == nil || len(s.bytes) <= keptScratchBytes {
		return s
	}
	scratchPools[scratchClass(len(s.bytes))].Put(s)
	return nil
}
