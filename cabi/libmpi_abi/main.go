//go:build linux && cgo

// Command libmpi_abi is the C library, when built with -buildmode=c-shared. For one with components
// of your own, copy this file and import them too.
package main

import _ "github.com/mica-mpi/mica/cabi"

func main() {}
