package mpiio

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mica-mpi/mica/errs"
)

// replace makes the team's file anew, whole or not at all. Rank 0 writes its first bytes,
// and then all ranks run fill.
func (t *team) replace(start []byte, fill func(*File) error) error {
	var d draft
	defer d.discard()
	name, err := fromRoot(t, func() (string, error) {
		err := d.create(t.path, start)
		return d.name, t.saveError(err)
	})
	if err != nil {
		return err
	}
	f, err := t.open(name, os.O_WRONLY, 0, nil)
	if err != nil {
		return err
	}
	defer f.file.Close()
	if err := fill(f); err != nil {
		return err
	}
	if err := t.check(cmp.Or(flush(f.file), ioError(f.file.Close()))); err != nil {
		return err
	}
	return t.onRoot(func() error { return t.saveError(d.commit()) })
}

func (t *team) saveError(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.ErrIO, "cannot save %s: %w", t.path, err)
}

// A draft is a new file that is to take the place of its target. Whoever makes it holds
// its lock, so a draft with no lock has been abandoned.
type draft struct {
	file         *os.File
	name, target string
	old          fs.FileInfo // nil if the target is new
}

// create is to be followed by discard, even if it fails.
func (d *draft) create(path string, start []byte) (err error) {
	perm := fs.FileMode(0o666)
	if d.target, err = followLinks(path); err != nil {
		return err
	}
	if d.old, err = os.Stat(d.target); err == nil {
		perm = 0o600 // until it gets the old file's
		if d.old.IsDir() {
			return &fs.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
		} else if !d.old.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
	} else if !errors.Is(err, fs.ErrNotExist) || path == "" {
		return err
	}

	const longestBase = 128 // leaves room within the longest name of a file
	dir, base := filepath.Split(d.target)
	prefix := "." + strings.ToValidUTF8(base[:min(len(base), longestBase)], "") + ".draft-"
	removeAbandoned(dir, prefix)
	if err := d.openLocked(dir+prefix, perm); err != nil {
		return err
	}
	_, err = d.file.Write(start)
	return err
}

// openLocked makes the file. Until it is locked, another job's save may take it for
// abandoned, and then a new one is made.
func (d *draft) openLocked(prefix string, perm fs.FileMode) (err error) {
	const tries = 100
	for range tries {
		d.name = prefix + rand.Text()
		if d.file, err = os.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
			return err
		}
		// Any other error means that the file system has no locks, so that no draft is removed.
		if !errors.Is(tryLock(d.file), syscall.EWOULDBLOCK) {
			if _, err := os.Lstat(d.name); !errors.Is(err, fs.ErrNotExist) {
				return nil
			}
		}
		d.discard()
	}
	return errors.New("another program keeps locking or removing its draft")
}

// followLinks returns the name that a path leads to, which need not exist yet.
func followLinks(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil // it is no link, or Stat will say what is wrong
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target // not cleaned, since dir may have links too
		}
		path = target
	}
	return "", &fs.PathError{Op: "open", Path: path, Err: syscall.ELOOP}
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// removeAbandoned does its best: what it cannot remove does no harm to a save.
func removeAbandoned(dir, prefix string) {
	entries, _ := os.ReadDir(dir + ".")
	for _, entry := range entries {
		if random, ok := strings.CutPrefix(entry.Name(), prefix); !ok || len(random) != len(rand.Text()) || !entry.Type().IsRegular() {
			continue
		}
		file, err := os.OpenFile(dir+entry.Name(), os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		if tryLock(file) == nil {
			_ = os.Remove(file.Name())
		}
		_ = file.Close()
	}
}

// commit puts the draft in the target's place, on the disk too.
func (d *draft) commit() error {
	if d.old != nil {
		if err := d.file.Chmod(d.old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := os.Rename(d.name, d.target); err != nil {
		return err
	}
	parent, _ := filepath.Split(d.target)
	dir, err := os.Open(parent + ".")
	if err != nil {
		return nil // a directory that may not be read cannot be synced, but the file is saved
	}
	defer dir.Close()
	return flush(dir)
}

// discard removes the draft, unless it has been committed.
func (d *draft) discard() {
	if d.file != nil {
		_ = os.Remove(d.name)
		_ = d.file.Close()
	}
}
