package progress

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// waker is what the background goroutine sleeps on: a channel, or poll(2) and a
// pipe when there are descriptors to watch. Go's own poller is no use here: it
// would wake a thread for every packet, even while a waiter polls the socket.
type waker struct {
	signal  chan struct{}
	polling atomic.Bool
	fds     []unix.PollFd

	mu   sync.Mutex // keeps the pipe open while wake writes to it
	pipe []int
}

func (w *waker) wake() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
	if w.polling.Load() && w.polling.Swap(false) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.pipe != nil {
			_, _ = unix.Write(w.pipe[1], []byte{0}) // a full pipe is readable already
		}
	}
}

func (w *waker) sleepFor(timer *time.Timer, d time.Duration) {
	timer.Reset(d)
	select {
	case <-w.signal:
		timer.Stop()
	case <-timer.C:
	}
}

// watch adds a descriptor whose readiness ends the next sleep.
func (w *waker) watch(fd int, writable bool) {
	events := int16(unix.POLLIN)
	if writable {
		events |= unix.POLLOUT
	}
	w.fds = append(w.fds, unix.PollFd{Fd: int32(fd), Events: events})
}

func (w *waker) sleep() {
	if len(w.fds) == 0 {
		<-w.signal
		return
	}
	if w.pipe == nil && w.openPipe() != nil {
		// Out of descriptors: poll on a timer instead.
		time.Sleep(longestTick)
		return
	}
	w.watch(w.pipe[0], false)
	// A goroutine that we made runnable would otherwise wait for the runtime to
	// notice that this thread is blocked.
	runtime.Gosched()

	w.polling.Store(true)
	defer w.polling.Store(false)
	// A wake that came before the store has not written to the pipe.
	select {
	case <-w.signal:
		return
	default:
	}
	_, _ = unix.Poll(w.fds, -1) // whatever ended it, the caller polls
	if w.fds[len(w.fds)-1].Revents != 0 {
		var drained [64]byte
		_, _ = unix.Read(w.pipe[0], drained[:])
	}
}

func (w *waker) openPipe() error {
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
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pipe = pipe
	return nil
}

func (w *waker) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, fd := range w.pipe {
		_ = unix.Close(fd)
	}
	w.pipe = nil
}
