//go:build !amd64

package shmem

func prefetchForWriting(*byte, int) {}
