package launch

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	firstExtraFD = 3
	// preferredFD is far from what scripts use (3 to 9, 10 and up, 63 and down,
	// 200, 255), and below the usual limit of 1024.
	preferredFD = 871
	// spareFDs leaves room under the limit for the ones that starting a process needs.
	spareFDs = 16
)

// descriptors says what a rank inherits after the standard three.
type descriptors struct {
	pmi, report int
	// inherited is indexed from firstExtraFD. It holds what mpirun's caller
	// left open, such as the pipe of a process substitution.
	inherited []*os.File
}

func chooseDescriptors() descriptors {
	fd := preferredFD
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < preferredFD+spareFDs {
		fd = int(limit.Cur) - spareFDs
	}
	for fd > firstExtraFD && (isInherited(fd) || isInherited(fd+1)) {
		fd--
	}
	d := descriptors{pmi: fd, report: fd + 1, inherited: make([]*os.File, fd-firstExtraFD)}
	for i := range d.inherited {
		if isInherited(firstExtraFD + i) {
			d.inherited[i] = os.NewFile(uintptr(firstExtraFD+i), "inherited")
		}
	}
	return d
}

// isInherited relies on Go opening all its own files close-on-exec.
func isInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

func (d descriptors) extraFiles(pmi, report *os.File) []*os.File {
	return slices.Concat(d.inherited, []*os.File{pmi, report})
}
