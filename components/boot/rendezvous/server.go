package rendezvous

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/errs"
)

const meetingPurpose = "boot/rendezvous meeting"

// lateGrace is how long a caller is held whose rank is taken. In that time rank 0 may
// notice that the earlier process has died, or may itself end and make way for the
// next program of a script.
const lateGrace = time.Second

// slowStart is how long a rank waits before it says what for.
const slowStart = 30 * time.Second

// spareDescriptors are those that rank 0 needs besides one for each rank.
const spareDescriptors = 64

// meeting is what a rank takes away from rank 0's address.
type meeting struct {
	welcome
	listener net.Listener // for links
	address  netip.AddrPort
}

// server is rank 0's side of the meeting. It stays open until the job ends, to tell a
// late caller why it cannot join.
type server struct {
	*settings
	admitter admitter
	instance string
	closing  context.Context
	// decided ends once all ranks have come, or with the reason why they will not.
	decided context.Context
	decide  context.CancelCauseFunc
	// unanswered counts the registered callers.
	unanswered sync.WaitGroup

	mu            sync.Mutex
	registrations []registration // by rank
	absent        int
}

type registration struct {
	address netip.AddrPort // for links; the zero value while the rank is absent
	came    bool
}

var errAllCame = errors.New("all ranks have come")

// serveAsRankZero waits, until ctx ends, for every other rank to call.
func serveAsRankZero(ctx context.Context, s *settings, t *tasks) (*meeting, error) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < uint64(s.size+spareDescriptors) {
		return nil, errs.New(errs.ErrArg, "rank 0 needs %d file descriptors to meet %d ranks, and ulimit -n allows %d", s.size+spareDescriptors, s.size, limit.Cur)
	}
	listener, err := s.listen(s.port)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is taken, perhaps by another job or a duplicate of rank 0; MASTER_PORT or boot_rendezvous_port chooses another: %w", s.port, err)
	} else if err != nil {
		return nil, fmt.Errorf("rank 0 cannot await the others: %w", err)
	}
	links, err := s.listenForLinks()
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	own := addrPort(links.Addr())
	host := own.Addr()
	if !host.IsLoopback() {
		host = loopback
	}
	own = netip.AddrPortFrom(host, own.Port())

	srv := &server{settings: s, instance: rand.Text(), closing: t.ctx, registrations: make([]registration, s.size), absent: s.size - 1}
	srv.registrations[0] = registration{own, true}
	srv.decided, srv.decide = context.WithCancelCause(t.ctx)
	srv.admitter = admitter{settings: s, purpose: meetingPurpose, expected: s.size, admitted: srv.answer}
	srv.admitter.open(t, listener)
	t.Go(srv.findDuplicate)
	if err := srv.await(ctx, listener.Addr()); err != nil {
		return nil, errors.Join(err, links.Close())
	}
	return &meeting{*srv.welcome(0, host), links, own}, nil
}

func (s *server) await(ctx context.Context, at net.Addr) error {
	s.logger.Info("awaiting the other ranks", "at", at)
	for slow := time.After(slowStart); s.decided.Err() == nil; {
		select {
		case <-s.decided.Done():
		case <-slow:
			s.logger.Warn("still awaiting the other ranks", "at", at, "so_far", s.describeMissing())
		case <-ctx.Done():
			s.fail(fmt.Errorf("rank 0 has waited on %v for %v (mpi_startup_timeout): %s", at, s.timeout, s.describeMissing()))
		}
	}
	s.unanswered.Wait()
	if err := context.Cause(s.decided); !errors.Is(err, errAllCame) {
		return err
	}
	return nil
}

// fail takes the lock, so that no rank registers afterwards.
func (s *server) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decide(err)
}

// findDuplicate calls the address as the others do, in case it leads to another rank 0.
func (s *server) findDuplicate() {
	_, err := s.callUntilAnswered(s.decided, func(net.Conn) (*hello, error) {
		return &hello{Size: s.size, Job: s.job, Instance: s.instance}, nil
	})
	if errors.Is(err, errRefused) {
		s.fail(err)
	}
}

func (s *server) answer(conn *tls.Conn, h *hello) {
	reply := func(m message) {
		_ = conn.SetWriteDeadline(time.Now().Add(admitTimeout))
		_ = writeMessage(conn, m) // a rank that has died since is missed by its neighbors
	}
	if h.Instance == s.instance {
		reply(message{Welcome: new(welcome)})
		return
	}
	refusal := s.mismatch(h)
	if refusal == nil {
		if refusal = s.register(h); refusal != nil {
			if !sleep(s.closing, lateGrace) {
				return
			}
			refusal = s.register(h)
		}
	}
	if refusal != nil {
		s.logger.Warn("refused a process", "from", conn.RemoteAddr(), "reason", refusal)
		reply(message{Refusal: clip(refusal.Error())})
		return
	}
	defer s.unanswered.Done()
	if m := s.hold(conn, h); m != nil {
		reply(*m)
	}
}

func (s *server) mismatch(h *hello) error {
	switch {
	case h.Job != s.job:
		return fmt.Errorf("it belongs to another job: rank 0's is named %.200q, and rank %d's %.200q", s.job, h.Rank, h.Job)
	case h.Size != s.size:
		return fmt.Errorf("it has another size: rank 0 expects %d ranks, and rank %d expects %d", s.size, h.Rank, h.Size)
	case h.Rank == 0:
		return errors.New("rank 0 is a duplicate: the address leads to another process with that rank")
	case h.Rank < 0 || h.Rank >= s.size || !h.Address.IsValid():
		return errMalformed
	}
	return nil
}

func (s *server) register(h *hello) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch outcome, holder := context.Cause(s.decided), s.registrations[h.Rank].address; {
	case errors.Is(outcome, errAllCame):
		return fmt.Errorf("rank %d is a duplicate: the job has started with the process on %v, which cannot be replaced", h.Rank, holder.Addr())
	case outcome != nil:
		return outcome
	case holder.IsValid():
		return fmt.Errorf("rank %d is a duplicate: a process on %v already has that rank", h.Rank, holder.Addr())
	}
	s.registrations[h.Rank] = registration{h.Address, true}
	s.unanswered.Add(1)
	if s.absent--; s.absent == 0 {
		s.decide(errAllCame)
	}
	return nil
}

// hold keeps a registered caller until there is an answer for it, or until it hangs up.
func (s *server) hold(conn *tls.Conn, h *hello) *message {
	if h.Timeout > 0 {
		_ = conn.SetReadDeadline(time.Now().Add(h.Timeout))
	}
	defer context.AfterFunc(s.decided, func() { _ = conn.SetReadDeadline(time.Now()) })()
	_, err := conn.Read(make([]byte, 1))

	timedOut := errors.Is(err, os.ErrDeadlineExceeded) && s.decided.Err() == nil
	var missing string
	if timedOut {
		missing = s.describeMissing()
	}
	switch outcome := s.unregister(h.Rank); {
	case errors.Is(outcome, errAllCame):
		return &message{Welcome: s.welcome(h.Rank, addrPort(conn.LocalAddr()).Addr())}
	case outcome != nil:
		return &message{Refusal: clip(outcome.Error())}
	case timedOut:
		return &message{Refusal: fmt.Sprintf("rank %d has waited for its mpi_startup_timeout: %s", h.Rank, missing)}
	}
	return nil
}

// unregister frees a rank for another process, unless the meeting has an outcome, which it returns.
func (s *server) unregister(rank int) (outcome error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if outcome = context.Cause(s.decided); outcome == nil {
		s.registrations[rank].address = netip.AddrPort{}
		s.absent++
	}
	return outcome
}

// welcome needs no lock, since the registrations no longer change.
func (s *server) welcome(rank int, host netip.Addr) *welcome {
	w := &welcome{Instance: s.instance, Host: host, Neighbors: map[int]netip.AddrPort{}}
	for distance := range distances(s.size) {
		peer := (rank + distance) % s.size
		w.Neighbors[peer] = s.registrations[peer].address
	}
	return w
}

func (s *server) describeMissing() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var never, left []int
	for rank, r := range s.registrations {
		if !r.came {
			never = append(never, rank)
		} else if !r.address.IsValid() {
			left = append(left, rank)
		}
	}
	var parts []string
	if len(never) > 0 {
		parts = append(parts, rankList(never)+" never came")
	}
	if len(left) > 0 {
		parts = append(parts, rankList(left)+" came and left")
	}
	if n := s.admitter.wrongSecrets.Load(); n > 0 {
		parts = append(parts, fmt.Sprintf("callers with another secret: %d", n))
	}
	return strings.Join(parts, "; ")
}

// rankList writes ascending ranks as in "ranks 1, 4-7".
func rankList(ranks []int) string {
	if len(ranks) == 1 {
		return fmt.Sprint("rank ", ranks[0])
	}
	const maxRuns = 50
	var runs []string
	for len(ranks) > 0 && len(runs) < maxRuns {
		n := 1
		for n < len(ranks) && ranks[n] == ranks[0]+n {
			n++
		}
		run := fmt.Sprint(ranks[0])
		if n > 1 {
			run += fmt.Sprint("-", ranks[n-1])
		}
		runs, ranks = append(runs, run), ranks[n:]
	}
	if len(ranks) > 0 {
		runs = append(runs, fmt.Sprintf("and %d more", len(ranks)))
	}
	return "ranks " + strings.Join(runs, ", ")
}
