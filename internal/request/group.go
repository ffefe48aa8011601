package request

// WaitGroup marks the records of a wait that sleeps until any of them is done, or that
// may give up. It lets the engine tell whether anybody can still end that wait, and
// costs no allocation. The zero WaitGroup is none.
//
// It holds a serial number and the number of records, each modulo a power of two, so a
// rare clash may hide a group. Use it for warnings only.
type WaitGroup uint32

const (
	sizeBits   = 12
	serialBits = 32 - groupShift - sizeBits
)

// NewWaitGroup returns a mark for that many records. Any goroutine may call it.
func (t *Reporter) NewWaitGroup(size int) WaitGroup {
	serial := t.groups.Add(1)%(1<<serialBits-1) + 1
	return WaitGroup(serial<<sizeBits | uint32(size)%(1<<sizeBits))
}

// HasSize reports whether g was made for that many records.
func (g WaitGroup) HasSize(size int) bool { return (uint32(g)^uint32(size))%(1<<sizeBits) == 0 }

// SetWaitGroup marks r. Any goroutine may call it.
func (r *Record) SetWaitGroup(g WaitGroup) {
	for old := r.flags.Load(); !r.flags.CompareAndSwap(old, old&(1<<groupShift-1)|uint32(g)<<groupShift); {
		old = r.flags.Load()
	}
}

// WaitGroup returns r's mark.
func (r *Record) WaitGroup() WaitGroup { return WaitGroup(r.flags.Load() >> groupShift) }
