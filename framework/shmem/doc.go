// Package shmem is memory that ranks share: segments between processes, rings
// that carry a btl's frames through any shared memory, and single-copy transfers.
// Segments and transfers between processes need Linux; elsewhere they fail with
// errors.ErrUnsupported.
package shmem
