//go:build !linux

package shmem

import (
	"errors"
	"os"
)

// Create needs Linux.
func Create(int) (*Segment, error) { return nil, errors.ErrUnsupported }

// Map needs Linux.
func Map(file *os.File) (*Segment, error) {
	return nil, errors.Join(errors.ErrUnsupported, file.Close())
}

// MapFrom needs Linux.
func MapFrom(_, _, _ int) (*Segment, error) { return nil, errors.ErrUnsupported }

func replaceWithZeros([]byte) error { return errors.ErrUnsupported }

// CheckHeadroom needs Linux.
func CheckHeadroom() error { return errors.ErrUnsupported }

func unmap([]byte) error { return errors.ErrUnsupported }

// Address needs Linux.
func Address([]byte) uint64 { return 0 }

// ReadProcess needs Linux.
func ReadProcess(int, []byte, uint64) error { return errors.ErrUnsupported }

// WriteProcess needs Linux.
func WriteProcess(int, uint64, []byte) error { return errors.ErrUnsupported }

func collapse(uint64) {}
