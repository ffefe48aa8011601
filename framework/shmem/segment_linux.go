package shmem

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// sizeSeals fix a segment's size, so that no process can make another's access fault.
const sizeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW

// Create returns a new segment of zeros. Its pages take memory once touched.
func Create(bytes int) (*Segment, error) {
	fd, err := unix.MemfdCreate("mica", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "memfd:mica")
	if err = errors.Join(file.Chmod(0o600), file.Truncate(int64(bytes))); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, sizeSeals)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return Map(file)
}

// Map maps the segment that another process created. It takes over file, and
// closes it on an error.
func Map(file *os.File) (s *Segment, err error) {
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	if seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || seals&sizeSeals != sizeSeals {
		return nil, errors.New("the file is not a shared segment")
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	bytes, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &Segment{Bytes: bytes, File: file}, nil
}
