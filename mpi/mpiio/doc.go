// Package mpiio lets the ranks of a communicator share one file, as MPI-IO does.
//
// [SaveArray] and [LoadArray] write and read an array that is spread over the ranks, as a
// NumPy .npy file. For any other format, open a [File], give each rank a view of its own
// part with [File.SetView], and read or write.
//
// # Forms
//
// Each read and write comes in eight forms. At in the name means at an offset, and
// otherwise at this rank's position. All means collective: every rank makes the call, if
// need be with an empty buffer, and small pieces are gathered into large runs. A leading I
// means nonblocking: the request owns the buffer until it completes.
//
// A File has a communicator of its own. Its collective calls must come in one order on
// every rank, but need no order with the calls on any other communicator or file.
//
// # Errors
//
// A read that meets the end of the file gives its true count and a bare [io.EOF], on its
// own rank only, and leaves the rest of the buffer alone. A failure of the file system
// matches [mpi.ErrIO] and its cause, such as [io/fs.ErrNotExist] or [syscall.ENOSPC]. In a
// collective call that failure, or a bad argument on one rank, gives every rank an error.
package mpiio
