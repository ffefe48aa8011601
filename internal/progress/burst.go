package progress

// Burst counts a run of sends with no poll between them. The zero Burst is ready.
type Burst struct{ poll, length uint32 }

// Add counts a send, given the number of polls so far, and returns the length of its run.
func (b *Burst) Add(polls uint64) int {
	if b.poll != uint32(polls) {
		b.poll, b.length = uint32(polls), 0
	}
	b.length++
	return int(b.length)
}
