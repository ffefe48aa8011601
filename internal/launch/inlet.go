package launch

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxLeftoverBytes is more than a pipe or socket buffers. It keeps a writer that
// could not be killed from holding the job open.
const maxLeftoverBytes = 4 << 20

// inlet is the keeper's end of a rank's pipe or socket. End of file cannot be
// relied on there, because any descendant of the rank may hold the other end.
type inlet struct {
	file          *os.File
	leftoverBytes int
}

func newInlet(pollable *os.File) *inlet { return &inlet{file: pollable} }

// stopWaiting makes Read return what has been written so far, then io.EOF.
func (in *inlet) stopWaiting() {
	_ = in.file.SetDeadline(time.Now()) // fails only if closed already
}

func (in *inlet) Read(p []byte) (int, error) {
	n, err := in.file.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	in.control(func(fd int) { n, _ = unix.Read(fd, p) })
	if n <= 0 || in.leftoverBytes > maxLeftoverBytes {
		return 0, io.EOF
	}
	in.leftoverBytes += n
	return n, nil
}

func (in *inlet) Close() error { return in.file.Close() }

// control calls f with the descriptor, unless the inlet is closed.
func (in *inlet) control(f func(fd int)) {
	if raw, err := in.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}
