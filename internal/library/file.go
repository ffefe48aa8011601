package library

import (
	"os"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// File is a file of package mpiio, with what the C library needs beyond that API: a shared
// position, atomic mode, and hints that change. Any goroutine may call it.
//
// A refusal is the caller's own objection to a collective call, or nil. The rank still takes
// part, so that the call fails on every rank and none is left waiting.
type File[Request any] interface {
	// These are the methods of mpiio.File.
	Sync() error
	Size() (int64, error)
	Position() int64
	Seek(offset int64, whence int) (int64, error)

	// Transfer reads or writes, and returns the bytes moved. A short read gives a bare io.EOF.
	Transfer(FileAccess) (bytes int, err error)
	// StartTransfer is the nonblocking Transfer. Only a collective one at the shared position
	// waits for the other ranks.
	StartTransfer(FileAccess) (Request, error)
	// SharedPosition needs no call from another rank.
	SharedPosition() (int, error)
	// ByteOffset returns where in the file a position of this rank's view lies.
	ByteOffset(position int) (int, error)
	// Hints returns those in use.
	Hints() map[string]string

	// The rest are collective.

	SeekShared(offset, whence int, refusal error) error
	// ChangeView sets this rank's view, and both positions to 0. It returns the displacement.
	ChangeView(v FileView, refusal error) (disp int, err error)
	// ChangeHints takes those of rank 0's hints that are known and valid.
	ChangeHints(map[string]string) error
	// ChangeSize runs change on one rank, after all earlier writes.
	ChangeSize(call calls.ID, size int64, change func(*os.File, int64) error, refusal error) error
	// SetAtomic says whether the accesses that start from now on exclude each other.
	SetAtomic(bool) error
	// Close closes the file, even with an error.
	Close() error
}

// FileOpening is the arguments of OpenFile.
type FileOpening struct {
	Path string
	// Flag is that of mpiio.OpenFile. O_APPEND moves the shared position too.
	Flag int
	// Mode is the caller's own, and must be the same on every rank.
	Mode          int
	DeleteOnClose bool
	Hints         map[string]string // as for ChangeHints
	Refusal       error
}

// FileView is the arguments of mpiio.File.SetView.
type FileView struct {
	Disp int
	// AtShared puts the view where the shared position is, in place of Disp.
	AtShared     bool
	Elem, Layout *datatype.Type
}

// FileAccess is one read or write.
type FileAccess struct {
	Write, Collective bool
	Buffer            datatype.Buffer
	From              FileOrigin
	Offset            int // if From is AtOffset
	Refusal           error
}

// FileOrigin says where an access starts.
type FileOrigin int

const (
	// AtPosition is this rank's own position.
	AtPosition FileOrigin = iota
	// AtOffset is the access's Offset.
	AtOffset
	// AtShared is the shared position. In a collective access, the ranks follow in their order.
	AtShared
)

// openFile is the function of package mpiio. It never changes after init.
var openFile any

// ProvideFiles is for the init of package mpiio.
func ProvideFiles[Comm, Request any](f func(Comm, FileOpening) (File[Request], error)) { openFile = f }

// OpenFile is collective. The program must import package mpiio.
func OpenFile[Comm, Request any](c Comm, o FileOpening) (File[Request], error) {
	return openFile.(func(Comm, FileOpening) (File[Request], error))(c, o)
}
