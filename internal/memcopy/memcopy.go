// Package memcopy copies large blocks of memory.
package memcopy

// Cached is copy for data that is about to be used, and that does not overlap dst.
// On amd64, copy sends 1 MiB or more past the caches, which on an AMD EPYC triples the
// time of an Allreduce of that size. That is right only for what no cache holds.
func Cached(dst, src []byte) {
	const stepBytes, cacheBytes = 256 << 10, 8 << 20
	for len(src) > stepBytes && len(src) <= cacheBytes {
		copy(dst, src[:stepBytes])
		dst, src = dst[stepBytes:], src[stepBytes:]
	}
	copy(dst, src)
}
