package launch

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// pmiSocket is the keeper's end of a rank's PMI connection. One goroutine serves it,
// and reads again only when it has handled every request that it has read.
type pmiSocket struct {
	inlet
	// serving is set before a read takes anything from the socket, and cleared at the
	// next Read. So a request is always in the socket, covered by serving, or handled.
	serving atomic.Bool
}

func (s *pmiSocket) Read(p []byte) (int, error) {
	s.serving.Store(false)
	if raw, err := s.file.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool { return pollNow(int(fd)) != 0 }) // the read meets the same error
	}
	s.serving.Store(true)
	return s.inlet.Read(p)
}

func (s *pmiSocket) Write(p []byte) (int, error) { return s.file.Write(p) }

// awaitServed waits until all that the rank has written so far has been handled.
func (s *pmiSocket) awaitServed(deadline time.Time) {
	for ; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		served := true // if the socket is closed
		s.control(func(fd int) { served = pollNow(fd) == 0 && !s.serving.Load() })
		if served {
			return
		}
	}
}

// hungUp reports whether either end has been closed.
func (s *pmiSocket) hungUp() bool {
	hungUp := true
	s.control(func(fd int) { hungUp = pollNow(fd)&unix.POLLHUP != 0 })
	return hungUp
}

// pollNow returns the events that would end a read of fd.
func pollNow(fd int) int16 {
	state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(state, 0); !errors.Is(err, unix.EINTR) {
			return state[0].Revents
		}
	}
}
