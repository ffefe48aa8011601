//go:build linux && cgo

// Package cabi is the MPI-5 standard ABI for C, on top of package mpi. It has no Go API: a main
// package that imports it, built with -buildmode=c-shared, is libmpi_abi.so.1.
//
// functions.txt lists every function, and says in one line what it does. The entry points are
// generated from it. The other files hold what needs logic, by chapter of the standard.
//
// C keeps a record of each object (objects.h), answers queries from those, and does all that needs
// no communication, such as groups, attributes and info. Go keeps what communicates, in tables
// under the same handles.
//
// Data is moved as plain bytes, as C programs expect. Only a reduction sees its type.
package cabi

// #cgo CFLAGS: -fvisibility=hidden -Wall -D_GNU_SOURCE -I${SRCDIR}/include
import "C"
