// Package shm is the btl between the processes of one Linux node. Elsewhere the
// package is empty.
//
// A rank makes a ring in a shared segment for each peer that it sends to, and
// passes the segment over a Unix socket. The socket then carries only wake-ups,
// and its end tells of the peer's death. Large messages skip the rings, by
// process_vm_readv and process_vm_writev, unless the kernel refuses.
package shm
