package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/secretconn"
)

const (
	// callTimeout bounds the dial, and then the proofs, of one try at rank 0's name, which
	// may later lead elsewhere.
	callTimeout = 15 * time.Second
	// answerGrace is how long after its time-out a rank waits to hear who is missing.
	answerGrace = time.Second
)

var errRefused = errors.New("cannot join")

// callRankZero waits, until ctx ends, for rank 0 to say that all ranks have come.
func callRankZero(ctx context.Context, s *settings, _ *tasks) (_ *meeting, err error) {
	m := new(meeting)
	defer func() {
		if err != nil && m.listener != nil {
			_ = m.listener.Close()
		}
	}()
	slow := time.AfterFunc(slowStart, func() {
		s.logger.Warn("still awaiting rank 0, or the ranks that it awaits", "rank", s.rank, "at", s.address())
	})
	defer slow.Stop()
	w, err := s.callUntilAnswered(ctx, func(conn net.Conn) (_ *hello, err error) {
		// Not before rank 0 answers, whose port a rank on its host might otherwise take.
		if m.listener == nil {
			if m.listener, err = s.listenForLinks(); err != nil {
				return nil, fmt.Errorf("%w: %w", errRefused, err)
			}
		}
		m.address = netip.AddrPortFrom(addrPort(conn.LocalAddr()).Addr(), addrPort(m.listener.Addr()).Port())
		return &hello{Rank: s.rank, Size: s.size, Job: s.job, Address: m.address}, nil
	})
	if err != nil {
		return nil, err
	}
	m.welcome = *w
	return m, nil
}

// callUntilAnswered outlasts every error but a refusal: the name may not resolve yet,
// and rank 0 may start late or start again.
func (s *settings) callUntilAnswered(ctx context.Context, introduce func(net.Conn) (*hello, error)) (*welcome, error) {
	var last error
	for firstTry := time.Now(); ; {
		w, err := s.call(ctx, introduce)
		if err == nil || errors.Is(err, errRefused) {
			return w, err
		}
		// A try that the time-out cut short says less than the one before.
		if last == nil || !errors.Is(err, context.DeadlineExceeded) {
			last = err
		}
		s.logger.Debug("no answer from rank 0", "error", err)
		if !pauseToRetry(ctx, firstTry) {
			return nil, fmt.Errorf("rank 0 never came, or does not answer at %s: rank %d has tried for %v (mpi_startup_timeout): %w",
				s.address(), s.rank, s.timeout, last)
		}
	}
}

func (s *settings) call(ctx context.Context, introduce func(net.Conn) (*hello, error)) (*welcome, error) {
	conn, err := s.dial(ctx, s.address(), s.callTimeout)
	if err != nil {
		return nil, err
	}
	deadline, limited := ctx.Deadline()
	if limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline.Add(answerGrace))
		defer cancel()
	}
	defer sockets.Hold(ctx, conn)()

	reply, err := s.ask(conn, deadline, introduce)
	switch {
	case errors.Is(err, secretconn.ErrWrongSecret):
		return nil, fmt.Errorf("%w at %s: the job there has another secret, so it is another job or rank %d's secret is wrong", errRefused, s.address(), s.rank)
	case errors.Is(err, net.ErrClosed), errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errors.New("something accepts the connection, but says nothing")
	case err != nil:
		return nil, err
	case reply.Welcome == nil:
		return nil, fmt.Errorf("%w at %s: %s", errRefused, s.address(), reply.Refusal)
	}
	return reply.Welcome, nil
}

func (s *settings) ask(conn net.Conn, deadline time.Time, introduce func(net.Conn) (*hello, error)) (reply message, err error) {
	_ = conn.SetDeadline(time.Now().Add(s.callTimeout))
	secured, err := secretconn.Client(conn, s.secret, meetingPurpose)
	if err != nil {
		return reply, err
	}
	_ = conn.SetDeadline(time.Time{}) // the answer waits for the last rank
	h, err := introduce(conn)
	if err != nil {
		return reply, err
	}
	if !deadline.IsZero() {
		h.Timeout = max(time.Until(deadline), 1)
	}
	if err := writeMessage(secured, message{Hello: h}); err != nil {
		return reply, err
	}
	return readMessage(secured, 0)
}
