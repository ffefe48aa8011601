// Package sockets is for components that connect by sockets. It tells the failures that
// may pass from those that are final, tries again, and explains running out of
// descriptors.
package sockets

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/errs"
)

// Temporary reports whether a system call that failed with err may succeed later:
// it was interrupted, a queue was full, or the kernel or the process was short of
// buffers, ports, descriptors or memory.
func Temporary(err error) bool {
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.EAGAIN, unix.EINTR, unix.ENOBUFS, unix.ETOOMANYREFS, unix.EADDRNOTAVAIL, unix.EADDRINUSE, unix.ECONNABORTED:
		return true
	}
	return isShortage(err)
}

func isShortage(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}

// Shortage returns nil, unless err says that this process, whose world rank is given,
// is out of descriptors, mappings or memory. Then it returns an error that names the
// rank and the limit. That matches errs.ErrArg, and so suits btl.Receiver.Fail.
func Shortage(rank int, err error) error {
	switch {
	case errors.Is(err, unix.EMFILE):
		var limit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // fails only for an unknown resource
		return errs.New(errs.ErrArg, "rank %d is out of file descriptors, of which ulimit -n allows %d: %w", rank, limit.Cur, unix.EMFILE)
	case errors.Is(err, unix.ENFILE):
		return errs.New(errs.ErrArg, "the host of rank %d is out of file descriptors, which fs.file-max limits: %w", rank, unix.ENFILE)
	case errors.Is(err, unix.ENOMEM):
		return errs.New(errs.ErrArg, "rank %d is out of mappings or memory: %w", rank, err)
	}
	return nil
}

// shortageTimeout is the longest that a [Shortage] is waited out. The process itself
// holds what is lacking, and if it is waiting for a message it will never let go.
const shortageTimeout = 10 * time.Second

// The pause between tries doubles from the one to the other.
const shortestPause, longestPause = time.Millisecond, 200 * time.Millisecond

// Retry calls try until its error is not [Temporary], ctx ends or timeout has passed
// since the first failure, and returns the last error. A timeout of 0 is none. A [Shortage] is waited out for
// 10 seconds at most. Retry blocks, so call it outside the engine.
func Retry(ctx context.Context, timeout time.Duration, try func() error) error {
	err := try()
	if err == nil {
		return nil
	}
	start := time.Now()
	for delay := shortestPause; Temporary(err) && !expired(start, timeout, err) && pause(ctx, delay); delay = min(2*delay, longestPause) {
		err = try()
	}
	return err
}

func expired(start time.Time, timeout time.Duration, err error) bool {
	waited := time.Since(start)
	return timeout > 0 && waited >= timeout || isShortage(err) && waited >= shortageTimeout
}

// Hold returns the function that closes conn, and calls it when ctx ends, which
// interrupts whatever is waiting on conn. Calling it again does nothing.
func Hold(ctx context.Context, conn io.Closer) (release func()) {
	closeOnce := sync.OnceFunc(func() { _ = conn.Close() })
	stop := context.AfterFunc(ctx, closeOnce)
	return func() {
		stop()
		closeOnce()
	}
}

// KeepAlive has the kernel give up on an idle connection once the other host has been
// silent for about timeout, or at least 2 seconds. A timeout of 0 leaves that to the kernel.
func KeepAlive(timeout time.Duration) net.KeepAliveConfig {
	if timeout == 0 {
		return net.KeepAliveConfig{Enable: true, Idle: -1, Interval: -1, Count: -1}
	}
	// The kernel counts in seconds, and takes at most 127 probes 9 hours apart.
	step := min(max(timeout/6, time.Second), 9*time.Hour).Truncate(time.Second)
	probes := min(max(int(timeout/step)-1, 1), 127)
	return net.KeepAliveConfig{Enable: true, Idle: step, Interval: step, Count: probes}
}

// pause waits for d, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
