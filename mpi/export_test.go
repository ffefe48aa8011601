package mpi

// SkipSequence advances c's collective sequence numbers, as a long job would.
func (c *Comm) SkipSequence(count uint64) { c.core.SkipSequence(count) }
