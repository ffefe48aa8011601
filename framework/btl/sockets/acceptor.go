package sockets

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Acceptor takes a listener's connections, and outlasts its errors. Every field but
// Timeout is required.
type Acceptor struct {
	// Rank is this process's world rank, for messages.
	Rank int
	// Logger gets one warning if accepting keeps failing.
	Logger *slog.Logger
	// Timeout is as for [Retry], and bounds only the wait for a free descriptor.
	Timeout time.Duration
	// Admit takes over a connection. No other is accepted until it returns.
	Admit func(net.Conn)
	// Refuse is called instead once the process has been out of descriptors for too
	// long, with a connection that has the one kept in reserve, and the [Shortage].
	// It should tell the peer, which would otherwise wait for ever. The connection
	// is closed when it returns.
	Refuse func(conn net.Conn, shortage error)
}

// warnAfter is how long accepting may fail before it is worth a warning.
const warnAfter = time.Second

// Start sets a descriptor aside, and returns the function that accepts until ctx ends,
// and then closes listener. Call that once, on a goroutine of its own.
func (a Acceptor) Start(ctx context.Context, listener net.Listener) (serve func()) {
	l := &acceptLoop{Acceptor: a, listener: listener}
	l.reserve()
	return func() {
		defer l.release()
		defer Hold(ctx, listener)()
		l.run(ctx)
	}
}

type acceptLoop struct {
	Acceptor
	listener net.Listener
	spare    *os.File
}

func (l *acceptLoop) reserve() {
	if l.spare == nil {
		l.spare, _ = os.Open(os.DevNull) // on an error, it is tried again before the next accept
	}
}

func (l *acceptLoop) release() {
	_ = l.spare.Close() // harmless if nil
	l.spare = nil
}

func (l *acceptLoop) run(ctx context.Context) {
	var failingSince time.Time
	for delay, warned := shortestPause, false; ; l.reserve() {
		conn, err := l.listener.Accept()
		switch {
		case err == nil:
			failingSince, delay = time.Time{}, shortestPause
			l.Admit(conn)
			continue
		case errors.Is(err, net.ErrClosed):
			return
		case !l.hasClient(): // a full table of descriptors is an error even then
			failingSince = time.Time{}
		case failingSince.IsZero():
			failingSince = time.Now()
		case isShortage(err) && expired(failingSince, l.Timeout, err) && l.refuse(ctx, err):
			continue
		case !warned && time.Since(failingSince) >= warnAfter:
			if warned = true; isShortage(err) {
				err = Shortage(l.Rank, err)
			}
			l.Logger.Warn("cannot accept a connection; still trying", "error", err)
		}
		if !pause(ctx, delay) {
			return
		}
		delay = min(2*delay, longestPause)
	}
}

// hasClient reports false if it is sure that no connection is waiting.
func (l *acceptLoop) hasClient() bool {
	ready := 1
	if socket, ok := l.listener.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			// After an error of either call, ready is not 0.
			_ = raw.Control(func(fd uintptr) { ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) })
		}
	}
	return ready != 0
}

// refuse reports whether it could take a connection to refuse.
func (l *acceptLoop) refuse(ctx context.Context, cause error) bool {
	l.release()
	conn, err := l.listener.Accept()
	if err != nil {
		return false
	}
	defer Hold(ctx, conn)()
	l.Refuse(conn, Shortage(l.Rank, cause))
	return true
}
