package shmem

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sizeSeals fix a segment's size, so that no process can make another's access fault.
const sizeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW

// Create returns a new segment of zeros. Its pages take memory once touched. It fails
// with ENOMEM rather than take the last mappings, which the Go runtime needs.
func Create(bytes int) (*Segment, error) {
	if err := mappings.check(reserveOfCreate); err != nil {
		return nil, err
	}
	fd, err := repeat(func() (int, error) { return unix.MemfdCreate("mica", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING) })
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
// closes it on an error. Like [Create], it leaves the Go runtime some mappings.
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
	if err := mappings.check(reserveOfMap); err != nil {
		return nil, err
	}
	bytes, err := repeat(func() ([]byte, error) {
		return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	})
	switch {
	case errors.Is(err, unix.ENOMEM):
		return nil, fmt.Errorf("mmap, which vm.max_map_count and ulimit -v limit: %w", err)
	case err != nil:
		return nil, os.NewSyscallError("mmap", err)
	}
	mappings.add(1)
	segmentBytes.Add(int64(len(bytes)))
	return &Segment{Bytes: bytes, File: file}, nil
}

// MapFrom maps the segment of that many bytes that process pid has open as descriptor
// fd. Across pid namespaces that may be another segment, so check what it holds.
func MapFrom(pid, fd, bytes int) (*Segment, error) {
	// Any other kind of file must not even be opened.
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(bytes) {
		return nil, errors.Join(errors.New(path+" is not the segment"), err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return Map(file)
}

// replaceWithZeros swaps the mapping in one step, so no access in progress faults.
func replaceWithZeros(bytes []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(unsafe.SliceData(bytes)), uintptr(len(bytes)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err == nil {
		segmentBytes.Add(-int64(len(bytes)))
	}
	return os.NewSyscallError("mmap", err)
}

func unmap(bytes []byte) error {
	err := unix.Munmap(bytes)
	if err == nil {
		mappings.add(-1)
		segmentBytes.Add(-int64(len(bytes)))
	}
	return err
}

// repeat makes a system call again while it says to. It may be inside the engine,
// so it does not pause, and soon gives up.
func repeat[T any](call func() (T, error)) (result T, err error) {
	const tries = 16
	for range tries {
		if result, err = call(); !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return result, err
}
