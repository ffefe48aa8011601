package shmem

// prefetchForWriting asks for a range's cache lines without waiting for them. It is
// only a hint, and changes nothing. A plain store would not do: the next atomic
// operation waits for it. In mpibench's stream of 8-byte messages on an AMD EPYC, it
// is 15 to 30% faster than such stores.
//
//go:noescape
func prefetchForWriting(start *byte, bytes int)
