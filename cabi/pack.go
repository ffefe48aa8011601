//go:build linux && cgo

package cabi

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

func pack(data mpi.Buffer, to address, size int, position *int) error {
	n, err := datatype.Pack(packedFrom(to, size, *position, data), data)
	*position += n
	return err
}

func unpack(from address, size int, position *int, data mpi.Buffer) error {
	n, err := datatype.Unpack(data, packedFrom(from, size, *position, data))
	*position += n
	return err
}

// packedFrom returns a packed buffer from a position on, as far as data would reach.
func packedFrom(a address, size, position int, data mpi.Buffer) []byte {
	refuseInPlace(data)
	if position < 0 || position > size {
		refuse(errArg, "position %d is outside a buffer of %d bytes", position, size)
	}
	return array[byte](a+address(position), min(size-position, data.Len()))
}
