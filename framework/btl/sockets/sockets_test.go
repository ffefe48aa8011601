package sockets_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl/sockets"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// asNetDoes wraps an errno as package net does.
func asNetDoes(errno unix.Errno) error {
	return &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)}
}

func TestRetry(t *testing.T) {
	for _, tc := range []struct {
		errno                     unix.Errno
		lasts, timeout, wantTaken time.Duration
	}{
		{unix.EAGAIN, 40 * time.Second, time.Minute, 40 * time.Second},
		{unix.EAGAIN, time.Hour, time.Minute, time.Minute},
		{unix.EADDRNOTAVAIL, time.Hour, 0, time.Hour},
		{unix.ETOOMANYREFS, time.Second, time.Minute, time.Second},
		{unix.ENOBUFS, time.Second, time.Minute, time.Second},
		{unix.EINTR, time.Second, time.Minute, time.Second},
		{unix.EMFILE, time.Second, time.Minute, time.Second},
		{unix.EMFILE, time.Hour, 0, 10 * time.Second},
		{unix.ENFILE, time.Hour, time.Second, time.Second},
		{unix.ENOMEM, time.Hour, time.Minute, 10 * time.Second},
		{unix.ECONNREFUSED, time.Second, time.Minute, 0},
		{unix.EACCES, time.Second, time.Minute, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := sockets.Retry(t.Context(), tc.timeout, func() error {
				if time.Since(start) < tc.lasts {
					return asNetDoes(tc.errno)
				}
				return nil
			})
			late := time.Since(start) - tc.wantTaken
			if errors.Is(err, tc.errno) != (tc.wantTaken < tc.lasts) || late < 0 || late > time.Second/4 {
				t.Errorf("%+v gave %v after %v", tc, err, time.Since(start))
			}
		})
	}
}

func TestRetryEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if err := sockets.Retry(ctx, 0, func() error { cancel(); return unix.EAGAIN }); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("got %v", err)
	}
}

func TestShortageNamesTheRankAndTheLimit(t *testing.T) {
	for errno, limit := range map[unix.Errno]string{unix.EMFILE: "ulimit -n", unix.ENFILE: "fs.file-max", unix.ENOMEM: "mappings or memory"} {
		err := sockets.Shortage(7, asNetDoes(errno))
		if !errors.Is(err, errs.ErrArg) || !strings.Contains(err.Error(), "rank 7 ") || !strings.Contains(err.Error(), limit) {
			t.Errorf("%v gave %v", errno, err)
		}
	}
	if err := errors.Join(sockets.Shortage(7, nil), sockets.Shortage(7, unix.EAGAIN)); err != nil {
		t.Error(err)
	}
}

// failingListener fails with errno until a time, and then has one client.
type failingListener struct {
	net.Listener
	errno  unix.Errno
	until  time.Time
	client net.Conn
}

func (l *failingListener) Close() error { return nil }

func (l *failingListener) Accept() (conn net.Conn, err error) {
	if time.Now().Before(l.until) {
		return nil, asNetDoes(l.errno)
	}
	if conn, l.client = l.client, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func TestAcceptorOutlastsErrorsAndWarnsOnce(t *testing.T) {
	for errno, want := range map[unix.Errno]string{unix.EPROTO: "protocol", unix.ENOBUFS: "buffer space", unix.EMFILE: "rank 7 is out of file descriptors"} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := net.Pipe()
			var log strings.Builder
			var admitted net.Conn
			sockets.Acceptor{
				Rank: 7, Logger: slog.New(slog.NewTextHandler(&log, nil)),
				Admit:  func(conn net.Conn) { admitted = conn },
				Refuse: func(net.Conn, error) { t.Error("the client was refused") },
			}.Start(t.Context(), &failingListener{errno: errno, until: time.Now().Add(5 * time.Second), client: client})()
			if admitted != client || strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), want) {
				t.Errorf("after %v, admitted %v and logged:\n%s", errno, admitted, &log)
			}
		})
	}
}

func TestAcceptorClosesItsListenerWithItsContext(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(sockets.Acceptor{Admit: func(conn net.Conn) { conn.Close() }}.Start(ctx, listener))
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the client got %v", err)
	}
	cancel()
	if serving.Wait(); !errors.Is(listener.Close(), net.ErrClosed) {
		t.Error("the listener was left open")
	}
}
