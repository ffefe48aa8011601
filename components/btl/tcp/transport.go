package tcp

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
)

// fewLinks is the most links that are polled by reading each in turn. With more,
// it is cheaper to ask the kernel which are ready.
const fewLinks = 2

// transport moves frames over a rank's links. Except for settle and close, its
// methods run inside the engine.
type transport struct {
	receiver    btl.Receiver
	peerTimeout time.Duration
	// traffic, if not nil, is shared with the peers, which are goroutines. It
	// shows the race detector that a write precedes the read of its bytes.
	traffic *atomic.Uint64
	// proveEnd is nil unless the job outlives deaths: see ended.go.
	proveEnd    func(peer int, done func(ended bool))
	lastSilence time.Time

	links      map[int]*link
	live       []*link // connected; replaced when one goes, since a poll may be ranging over it
	unflushed  []*link
	failed     []*link // failed, and not yet reported
	readiness  readiness
	readEach   bool // readiness lacks some links
	spares     spares
	tlsBuffers tlsBuffers
	secured    []*link // since the last poll; TLS may hold their first frames
	progressed bool    // this poll has done something
	watchdog   *time.Timer

	wake        func()
	inboxFilled atomic.Bool
	mu          sync.Mutex
	inbox       []func() // from other goroutines, for the next poll to run
}

func newTransport(r btl.Receiver, wake func(), peerTimeout time.Duration) *transport {
	return &transport{receiver: r, wake: wake, peerTimeout: peerTimeout, links: map[int]*link{}}
}

func (t *transport) link(peer int) *link {
	l := t.links[peer]
	if l == nil {
		l = &link{transport: t, socket: noSocket, in: decoder{peer: peer, receiver: t.receiver, spares: &t.spares}}
		t.links[peer] = l
	}
	return l
}

func (t *transport) post(f func()) {
	t.mu.Lock()
	t.inbox = append(t.inbox, f)
	t.inboxFilled.Store(true)
	t.mu.Unlock()
	t.wake()
}

func (t *transport) runInbox() {
	t.mu.Lock()
	inbox := t.inbox
	t.inbox = nil
	t.inboxFilled.Store(false)
	t.mu.Unlock()
	for _, f := range inbox {
		f()
	}
}

// settle takes a connector's outcome, on any goroutine.
func (t *transport) settle(o outcome) { t.post(func() { t.applyOutcome(o) }) }

func (t *transport) applyOutcome(o outcome) {
	t.progressed = true
	l := t.link(o.peer)
	if o.err != nil {
		t.markFailed(l, o.err)
		return
	}
	l.socket, l.closer, l.remote = o.socket, o.closer, o.remote
	l.in.buffer, l.out = make([]byte, 0, bufferBytes), make([]byte, 0, bufferBytes)
	t.live = append(t.live, l)
	if l.tls = o.tls; l.tls != nil {
		l.tls.detach(&t.tlsBuffers)
		t.secured = append(t.secured, l)
	}
	if l.remote && t.peerTimeout > 0 {
		t.watchHost(l)
	}
	// If epoll or kqueue is unavailable, fall back to reading every link.
	t.readEach = len(t.live) <= fewLinks || t.readiness.cover(t.live) != nil
}

func (t *transport) poll() (worked bool) {
	t.progressed = false
	if t.inboxFilled.Load() {
		t.runInbox()
		t.receiveAfterHandshakes()
	}
	if len(t.unflushed) > 0 {
		t.flush()
	}
	readable := t.live
	if len(readable) > fewLinks && !t.readEach {
		readable = t.readiness.ready()
	}
	for _, l := range readable {
		l.receive()
	}
	for len(t.failed) > 0 {
		l := t.failed[0]
		t.failed = t.failed[1:]
		t.report(l)
	}
	return t.progressed
}

// receiveAfterHandshakes delivers the frames that TLS read along with the end of a
// handshake, for which the socket will not become readable.
func (t *transport) receiveAfterHandshakes() {
	for _, l := range t.secured {
		if err := l.tls.decrypt(nil, &l.in); err != nil {
			l.abandon(err)
		}
	}
	t.secured = nil
}

func (t *transport) flush() {
	t.unflushed = slices.DeleteFunc(t.unflushed, func(l *link) bool {
		if l.err == nil && len(l.out) > 0 {
			l.write(nil)
		}
		l.queued = l.err == nil && len(l.out) > 0
		return !l.queued
	})
}

func (t *transport) arm(watch func(fd int, writable bool)) {
	for _, l := range t.live {
		watch(int(l.socket), l.refused || len(l.out) > 0)
	}
}

// markFailed queues l's failure for a poll to report. Only the first cause is kept.
func (t *transport) markFailed(l *link, cause error) {
	if l.err != nil {
		return
	}
	if errno, ok := errors.AsType[syscall.Errno](cause); ok && !errors.Is(cause, errs.ErrArg) {
		if cause = fmt.Errorf("its tcp connection broke: %w", cause); errno == syscall.ETIMEDOUT || errno == syscall.EHOSTUNREACH {
			cause = t.hostTimeoutError()
			t.noteSilence()
		}
	}
	l.err = cause
	t.failed = append(t.failed, l)
	t.wake()
}

func (t *transport) hostTimeoutError() error {
	return fmt.Errorf("its host has stopped answering over tcp (btl_tcp_peer_timeout=%v)", t.peerTimeout)
}

func (t *transport) report(l *link) {
	for more := l.connected(); more; {
		more = l.receive()
	}
	if t.proveEnd != nil && l.connected() && l.remote && l.wasSilent() {
		t.noteSilence()
	}
	t.disconnect(l)
	t.progressed = true
	t.fail(l)
}

func (t *transport) disconnect(l *link) {
	if !l.connected() {
		return
	}
	t.live = slices.DeleteFunc(slices.Clone(t.live), func(x *link) bool { return x == l })
	t.readiness.forget(l)
	_ = l.closer.Close() // the descriptor is gone whatever it returns
	l.socket, l.tls, l.out, l.in = noSocket, nil, nil, decoder{peer: l.in.peer}
}

func (t *transport) noteWrite() {
	if t.traffic != nil {
		t.traffic.Add(1)
	}
}

func (t *transport) noteRead() {
	if t.traffic != nil {
		t.traffic.Load()
	}
}

// close runs once the engine and the connector have stopped.
func (t *transport) close() {
	t.runInbox()
	if t.watchdog != nil {
		t.watchdog.Stop()
	}
	t.flush()
	for _, l := range t.live {
		// Closing with input unread would reset the connection, and discard what
		// the kernel has yet to send.
		_, _ = l.socket.read(l.in.buffer[:cap(l.in.buffer)])
		_ = l.closer.Close()
		l.socket = noSocket
	}
	t.live = nil
	t.readiness.close()
}
