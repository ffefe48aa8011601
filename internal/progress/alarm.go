package progress

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// alarm is what the background goroutine sleeps on: a channel, or poll(2) and a
// pipe when there are descriptors to watch. Go's own poller is no use here: it
// would wake a thread for every packet, even while a waiter polls the socket.
type alarm struct {
	rung    chan struct{}
	polling atomic.Bool
	fds     []unix.PollFd

	mu   sync.Mutex // keeps the pipe open while ring writes to it
	pipe []int
}

func (a *alarm) ring() {
	select {
	case a.rung <- struct{}{}:
	default:
	}
	if a.polling.Load() && a.polling.Swap(false) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.pipe != nil {
			_, _ = unix.Write(a.pipe[1], []byte{0}) // a full pipe has rung already
		}
	}
}

func (a *alarm) nap(timer *time.Timer, d time.Duration) {
	timer.Reset(d)
	select {
	case <-a.rung:
		timer.Stop()
	case <-timer.C:
	}
}

// watch adds a descriptor whose readiness ends the next sleep.
func (a *alarm) watch(fd int, writable bool) {
	events := int16(unix.POLLIN)
	if writable {
		events |= unix.POLLOUT
	}
	a.fds = append(a.fds, unix.PollFd{Fd: int32(fd), Events: events})
}

func (a *alarm) sleep() {
	if len(a.fds) == 0 {
		<-a.rung
		return
	}
	if a.pipe == nil && a.openPipe() != nil {
		// Out of descriptors: slow, but still live.
		time.Sleep(longestTick)
		return
	}
	a.watch(a.pipe[0], false)
	// A goroutine that we made runnable would otherwise wait for the runtime to
	// notice that this thread is blocked.
	runtime.Gosched()

	a.polling.Store(true)
	defer a.polling.Store(false)
	select {
	case <-a.rung:
		return
	default:
	}
	_, _ = unix.Poll(a.fds, -1) // whatever ended it, the caller polls
	if a.fds[len(a.fds)-1].Revents != 0 {
		var rings [64]byte
		_, _ = unix.Read(a.pipe[0], rings[:])
	}
}

func (a *alarm) openPipe() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pipe := make([]int, 2)
	if err := unix.Pipe(pipe); err != nil {
		return err
	}
	for _, fd := range pipe {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true) // cannot fail on a fresh pipe
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pipe = pipe
	return nil
}

func (a *alarm) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, fd := range a.pipe {
		_ = unix.Close(fd)
	}
	a.pipe = nil
}
