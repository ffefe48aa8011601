package mpiio

import (
	"cmp"
	"io/fs"
	"os"
	"syscall"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/mpi"
)

// Create creates or empties a file, and opens it for reading and writing, as [os.Create]
// does. It is collective: see [OpenFile].
func Create(c *mpi.Comm, path string) (*File, error) {
	return OpenFile(c, path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// Open opens a file for reading. It is collective: see [OpenFile].
func Open(c *mpi.Comm, path string) (*File, error) { return OpenFile(c, path, os.O_RDONLY, 0) }

// OpenFile opens a file on every rank of c, or on none. All must name the same file, and
// pass the same flag and info. flag and perm are those of [os.OpenFile], except that
// O_APPEND only starts each rank's position at the end of the file.
//
// info may set cb_nodes, the number of ranks that gather in a collective call;
// cb_buffer_size, the bytes that each gathers at a time; and collective_buffering, true or
// false to gather always or never. Any other name is [mpi.ErrArg].
//
// Revoking c revokes the file. Freeing c does not affect it.
func OpenFile(c *mpi.Comm, path string, flag int, perm fs.FileMode, info ...mpi.Info) (*File, error) {
	t, err := newTeam(c, calls.FileOpen, path)
	if err != nil {
		return nil, err
	}
	f, err := t.open(path, flag, perm, info)
	if err != nil {
		defer t.free()
	}
	return f, t.host.Wrap(calls.FileOpen, t.end(err))
}

// opening is what a rank has opened, and how.
type opening struct {
	Path  string
	Flag  int
	Hints hints
	Inode uint64
}

// open has rank 0 alone create the file, and empty it only once no rank has an objection.
func (t *team) open(path string, flag int, perm fs.FileMode, info []mpi.Info) (_ *File, err error) {
	mine := opening{Path: path, Flag: flag}
	mine.Hints, err = parseHints(info)
	if mode := flag & syscall.O_ACCMODE; mode == syscall.O_ACCMODE || mode == os.O_RDONLY && flag&os.O_TRUNC != 0 {
		err = errs.New(errs.ErrArg, "flag %#x needs one of O_WRONLY and O_RDWR", flag)
	}
	if err := t.check(err); err != nil {
		return nil, err
	}

	var file *os.File
	var stat fs.FileInfo
	defer func() {
		if err != nil && file != nil {
			_ = file.Close() // nothing has been written
		}
	}()
	openHere := func(flag int) (_ opening, err error) {
		if file, stat, err = openSeekable(path, flag&^(os.O_TRUNC|os.O_APPEND), perm); err == nil {
			mine.Inode = stat.Sys().(*syscall.Stat_t).Ino
		}
		return mine, ioError(err)
	}
	first, err := fromRoot(t, func() (opening, error) { return openHere(flag) })
	if err != nil {
		return nil, err
	}
	if file == nil {
		_, err = openHere(flag &^ (os.O_CREATE | os.O_EXCL))
	}
	if err := t.check(cmp.Or(err, mine.compare(first, t.host.Node(t.comm.Rank()) == t.host.Node(0)))); err != nil {
		return nil, err
	}

	f := newFile(t, file, flag, mine.Hints)
	f.regular = stat.Mode().IsRegular()
	if flag&os.O_TRUNC != 0 {
		err = t.onRoot(func() error {
			if !f.regular || stat.Size() == 0 {
				return nil
			}
			return ioError(file.Truncate(0))
		})
	} else if flag&os.O_APPEND != 0 {
		f.position = int(stat.Size())
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// openSeekable refuses what has no offsets. O_NONBLOCK keeps it from waiting for the other
// end of a pipe, and means nothing to a file.
func openSeekable(path string, flag int, perm fs.FileMode) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, perm)
	if err != nil {
		return nil, nil, err
	}
	stat, err := file.Stat()
	switch {
	case err != nil:
	case stat.IsDir():
		err = &fs.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
	case stat.Mode()&fs.ModeNamedPipe != 0:
		err = &fs.PathError{Op: "open", Path: path, Err: syscall.ESPIPE}
	default:
		return file, stat, nil
	}
	_ = file.Close()
	return nil, nil, err
}

// compare checks o against rank 0's. Another node may have the file under another name, or
// a copy of it under the same.
func (o opening) compare(first opening, sameNode bool) error {
	switch {
	case o.Flag != first.Flag:
		return errs.New(errs.ErrMismatch, "the flag is %#x, but %#x on rank 0", o.Flag, first.Flag)
	case o.Hints != first.Hints:
		return errs.New(errs.ErrMismatch, "the Info differs from that of rank 0")
	case o.Inode == first.Inode:
	case o.Path != first.Path:
		return errs.New(errs.ErrMismatch, "the path is %q, but %q on rank 0", o.Path, first.Path)
	case sameNode:
		return errs.New(errs.ErrMismatch, "%q is another file than on rank 0: it has just been replaced, or the working directories differ", o.Path)
	}
	return nil
}
