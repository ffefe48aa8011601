package rendezvous

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/secretconn"
)

// A rank is dead if its kernel closes a link that had no goodbye, or refuses a call, since
// every rank listens from before the start until its end. A reset proves less, as a
// firewall may send one, so the peer is called again. Silence proves nothing. The kernel
// notices all of these, and a stopped process is none of them.

// confirmTimeout is how long a peer's host has to answer after a reset.
const confirmTimeout = 500 * time.Millisecond

// watch keeps l connected until its peer is gone. The timeout is for the first call.
func (m *mesh) watch(l *link, address netip.AddrPort, timeout time.Duration) {
	for firstTry := time.Now(); ; timeout = confirmTimeout {
		conn := m.connect(l.peer, address, timeout)
		if conn == nil || !m.onConnectionEnd(l.peer, m.carry(l, conn)) || !pauseToRetry(m.tasks.ctx, firstTry) {
			return
		}
		firstTry = time.Now()
	}
}

// connect returns nil if the peer is gone.
func (m *mesh) connect(peer int, address netip.AddrPort, timeout time.Duration) *tls.Conn {
	firstTry := time.Now()
	for answered := firstTry; m.isWanted(peer); pauseToRetry(m.tasks.ctx, firstTry) {
		conn, err := m.dial(m.tasks.ctx, address.String(), timeout)
		switch {
		case errors.Is(err, syscall.ECONNREFUSED):
			m.noteDeath(death{peer, fmt.Sprintf("its port, %v, refuses rank %d", address, m.rank)})
			return nil
		case sockets.Temporary(err), errors.Is(err, syscall.ECONNRESET): // neither is silence
			answered = time.Now()
		case err != nil && (errors.Is(err, syscall.ETIMEDOUT) && timeout == 0 || timeout > 0 && time.Since(answered) >= timeout):
			m.noteSilence(peer, err)
			return nil
		case err == nil:
			secured, err := m.greet(peer, conn)
			if err == nil {
				m.onStep(step{linkedStep, peer}, nil)
				return secured
			}
			if _, foreign := errors.AsType[tls.RecordHeaderError](err); foreign || errors.Is(err, secretconn.ErrWrongSecret) {
				m.noteDeath(death{peer, fmt.Sprintf("another program has its port, %v", address)})
				return nil
			}
			if !isClosed(err) && !isReset(err) {
				m.noteSilence(peer, err)
				return nil
			}
			answered = time.Now()
		}
	}
	return nil
}

// greet waits for the peer's own hello: before that the peer may close the connection,
// as it does any unproven client's. It has no time limit, since the peer may be stopped, and closes
// conn on an error.
func (m *mesh) greet(peer int, conn net.Conn) (*tls.Conn, error) {
	stop := context.AfterFunc(m.tasks.ctx, func() { _ = conn.Close() })
	defer stop()
	secured, err := secretconn.Client(conn, m.secret, linkPurpose(m.instance, peer))
	if err == nil {
		err = writeMessage(secured, message{Hello: &hello{Rank: m.rank}})
	}
	if err == nil {
		_, err = readMessage(secured, 0)
	}
	if err != nil {
		_ = conn.Close()
	}
	return secured, err
}

func (m *mesh) isWanted(peer int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.gone[peer] == 0 && m.tasks.ctx.Err() == nil
}

func isClosed(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func isReset(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// onConnectionEnd acts on how a connection ended, and reports whether to call the peer again.
func (m *mesh) onConnectionEnd(peer int, err error) (wasReset bool) {
	switch {
	case err == nil:
	case isReset(err):
		return true
	case isClosed(err):
		m.noteDeath(death{peer, "its process ended without Finalize"})
	default:
		m.noteSilence(peer, err)
	}
	return false
}

func (m *mesh) noteDeath(d death) {
	if d.Rank < 0 || d.Rank >= m.size {
		return
	}
	m.mu.Lock()
	before := m.gone[d.Rank]
	isNews := !m.leaving && (before == 0 || before == silent)
	if isNews && d.Rank != m.rank {
		m.gone[d.Rank] = dead
		m.announce(message{Death: &d})
		m.repair()
	}
	m.mu.Unlock()
	if isNews && before == 0 {
		m.onLoss(d.Rank, errors.New(d.Cause))
	}
}

// noteSilence tells no other rank, which may still hear the peer.
func (m *mesh) noteSilence(peer int, err error) {
	m.mu.Lock()
	isNews := !m.leaving && m.gone[peer] == 0
	if isNews {
		m.gone[peer] = silent
		m.repair()
	}
	m.mu.Unlock()
	if isNews {
		m.onLoss(peer, silence{err})
	}
}

// silence is a loss that proves no death.
type silence struct{ cause error }

func (s silence) Error() string {
	return "its host stopped answering, or a firewall is in the way: " + s.cause.Error()
}

func (silence) Is(target error) bool { return target == os.ErrDeadlineExceeded }
