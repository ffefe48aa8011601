package mpiio

import (
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/mpi"
)

// ReadAt reads into b from the elem at of this rank's view on. b must hold whole elems. The
// status has the Bytes that were read, and the Count of b's elements, which is
// [mpi.Undefined] if the file ends within one. With fewer than b holds, the error is [io.EOF].
func (f *File) ReadAt(b mpi.Buffer, at int64) (mpi.Status, error) {
	return f.do(calls.FileReadAt, &access{direction: reading, buffer: b, at: int(at)})
}

// WriteAt writes b from the elem at of this rank's view on, and leaves the bytes in the
// view's holes alone. b must hold whole elems. The status has the Bytes that were written,
// and the Count of b's elements.
func (f *File) WriteAt(b mpi.Buffer, at int64) (mpi.Status, error) {
	return f.do(calls.FileWriteAt, &access{direction: writing, buffer: b, at: int(at)})
}

// Read is [File.ReadAt] at this rank's position, which moves past the whole elems read.
func (f *File) Read(b mpi.Buffer) (mpi.Status, error) {
	return f.do(calls.FileRead, &access{direction: reading, buffer: b, atPosition: true})
}

// Write is [File.WriteAt] at this rank's position, which moves past the elems written.
func (f *File) Write(b mpi.Buffer) (mpi.Status, error) {
	return f.do(calls.FileWrite, &access{direction: writing, buffer: b, atPosition: true})
}

// ReadAtAll is a collective [File.ReadAt]. After an error other than [io.EOF], the status is
// empty and b may hold anything.
func (f *File) ReadAtAll(b mpi.Buffer, at int64) (mpi.Status, error) {
	return f.do(calls.FileReadAtAll, &access{direction: reading, collective: true, buffer: b, at: int(at)})
}

// WriteAtAll is a collective [File.WriteAt]. It returns once every rank's data is written.
// After an error the status is empty, and the file may hold part of the data.
func (f *File) WriteAtAll(b mpi.Buffer, at int64) (mpi.Status, error) {
	return f.do(calls.FileWriteAtAll, &access{direction: writing, collective: true, buffer: b, at: int(at)})
}

// ReadAll is a collective [File.Read].
func (f *File) ReadAll(b mpi.Buffer) (mpi.Status, error) {
	return f.do(calls.FileReadAll, &access{direction: reading, collective: true, buffer: b, atPosition: true})
}

// WriteAll is a collective [File.Write].
func (f *File) WriteAll(b mpi.Buffer) (mpi.Status, error) {
	return f.do(calls.FileWriteAll, &access{direction: writing, collective: true, buffer: b, atPosition: true})
}

// IreadAt starts a [File.ReadAt].
func (f *File) IreadAt(b mpi.Buffer, at int64) *mpi.Request {
	return f.start(calls.FileIreadAt, &access{direction: reading, buffer: b, at: int(at)})
}

// IwriteAt starts a [File.WriteAt].
func (f *File) IwriteAt(b mpi.Buffer, at int64) *mpi.Request {
	return f.start(calls.FileIwriteAt, &access{direction: writing, buffer: b, at: int(at)})
}

// Iread starts a [File.Read]. The position moves at once.
func (f *File) Iread(b mpi.Buffer) *mpi.Request {
	return f.start(calls.FileIread, &access{direction: reading, buffer: b, atPosition: true})
}

// Iwrite starts a [File.Write]. The position moves at once.
func (f *File) Iwrite(b mpi.Buffer) *mpi.Request {
	return f.start(calls.FileIwrite, &access{direction: writing, buffer: b, atPosition: true})
}

// IreadAtAll starts a [File.ReadAtAll].
func (f *File) IreadAtAll(b mpi.Buffer, at int64) *mpi.Request {
	return f.start(calls.FileIreadAtAll, &access{direction: reading, collective: true, buffer: b, at: int(at)})
}

// IwriteAtAll starts a [File.WriteAtAll].
func (f *File) IwriteAtAll(b mpi.Buffer, at int64) *mpi.Request {
	return f.start(calls.FileIwriteAtAll, &access{direction: writing, collective: true, buffer: b, at: int(at)})
}

// IreadAll starts a [File.ReadAll]. The position moves at once.
func (f *File) IreadAll(b mpi.Buffer) *mpi.Request {
	return f.start(calls.FileIreadAll, &access{direction: reading, collective: true, buffer: b, atPosition: true})
}

// IwriteAll starts a [File.WriteAll]. The position moves at once.
func (f *File) IwriteAll(b mpi.Buffer) *mpi.Request {
	return f.start(calls.FileIwriteAll, &access{direction: writing, collective: true, buffer: b, atPosition: true})
}
