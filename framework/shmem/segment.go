package shmem

import "os"

// Segment is memory that processes of one user share. It has no name in any file
// system, so it vanishes with the last of them, and /dev/shm is no limit.
type Segment struct {
	// Bytes is the memory, aligned to a page. It is valid until Close.
	Bytes []byte
	// File is what another process gives to [Map], after getting it over a Unix
	// socket or through /proc. Close it when no more will.
	File *os.File
}

// Retire is Close for a segment that slices may still refer to. They then hold zeros
// that are this process's own. The memory is given back, but never its addresses.
func (s *Segment) Retire() error {
	_ = s.File.Close() // it may be closed already
	return replaceWithZeros(s.Bytes)
}

// Close unmaps the segment from this process, and closes File.
func (s *Segment) Close() error {
	_ = s.File.Close() // it may be closed already
	return unmap(s.Bytes)
}
