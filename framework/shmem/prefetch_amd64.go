package shmem

// prefetchForWriting asks for a range's cache lines without waiting for them. It is
// only a hint, and changes nothing. A plain store would not do: the next atomic
// operation waits for it.
//
//go:noescape
func prefetchForWriting(start *byte, bytes int)
