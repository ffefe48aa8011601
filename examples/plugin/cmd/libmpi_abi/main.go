//go:build linux && cgo

// Libmpi_abi is Mica's C library with the plugin's components linked in. From Mica's checkout:
//
//	make install-abi ABI_MAIN=examples/plugin/cmd/libmpi_abi
package main

import (
	_ "github.com/mica-mpi/mica/cabi"

	_ "example.com/plugin"
)

func main() {}
