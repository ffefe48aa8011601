//go:build !linux

package rma

import "github.com/mica-mpi/mica/framework/shmem"

// place returns the function that retires a segment. Only Linux has any.
func place(s *shmem.Segment) (retire func()) { return func() { _ = s.Retire() } }
