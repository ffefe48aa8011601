package match

import (
	"errors"
	"runtime"
	"time"

	"github.com/mica-mpi/mica/errs"
)

// FinalContext is the context of Finalize's own messages, which still flow
// between ranks that have said goodbye.
const FinalContext = 0

// trouble is the matcher's state for everything that can go wrong.
type trouble struct {
	dead      error // why every operation fails
	closing   bool  // peers may now vanish unremarked
	departing bool  // we have said goodbye

	anyDeparted, sweepDue bool

	abandoned map[callID]error    // by this rank
	deserted  map[desertion]error // by a peer
}

// opsWhere returns the posted and transferring operations that match.
func (m *Matcher) opsWhere(match func(*op) bool) []*op {
	m.dissolveLines()
	ops := m.posted.where(match)
	for _, o := range m.transferring {
		if match(o) {
			ops = append(ops, o)
		}
	}
	return ops
}

// whyNotFrom returns why no further message with key can come from p, or nil.
func (m *Matcher) whyNotFrom(p *peer, key *Envelope) error {
	if len(m.deserted) > 0 {
		if err := m.deserted[desertion{key.call(), p.rank}]; err != nil {
			return err
		}
	}
	return p.failure
}

func (m *Matcher) markFailed(p *peer, err error) {
	p.failure, p.eagerLimit = err, -1
	if m.dead == nil && errors.Is(err, errs.ErrProcFailed) {
		m.config.Lost(p.rank)
	}
}

// failPeer ends everything that depends on p.
func (m *Matcher) failPeer(p *peer, err error) {
	m.markFailed(p, err)
	m.dropBacklog(p, err)
	m.failOps(err, func(o *op) bool { return int(o.item.Peer) == p.rank })
}

func (m *Matcher) dropBacklog(p *peer, err error) {
	for p.backlog != nil {
		eager := typeOf(&p.backlog.header) == eagerFrame
		if o := m.dequeueFrame(p); eager {
			m.finish(o, err)
		}
	}
}

func (m *Matcher) failOps(err error, match func(*op) bool) {
	for _, o := range m.opsWhere(match) {
		if o.next != nil {
			m.withdraw(o, err)
		} else {
			m.endTransfer(m.peers[o.item.Peer], o, err)
		}
	}
}

// Shutdown fails every operation, pending or to come, with err. The transports
// must not be polled again.
func (m *Matcher) Shutdown(err error) {
	m.dead = err
	for _, o := range m.transferring {
		if buffer := o.item.Data.Buffer; o.item.handle != 0 {
			// Another process may be about to copy, so the memory must not be reused yet.
			time.AfterFunc(time.Minute, func() { runtime.KeepAlive(buffer) })
		}
	}
	for _, p := range m.peers {
		if p != nil {
			m.markFailed(p, err)
			m.dropBacklog(p, err)
		}
	}
	m.failOps(err, func(*op) bool { return true })
}

// BeginClosing notes that every rank has entered Finalize, so that a peer's
// disappearance is no longer a failure.
func (m *Matcher) BeginClosing() { m.closing = true }

// Depart tells the peers that this rank will post nothing more, so that those
// who wait for it fail instead of hanging. It does nothing while a collective is
// in progress, since that may yet post.
func (m *Matcher) Depart() {
	collectives := m.opsWhere(func(o *op) bool { return o.key.Call != 0 && o.key.Context != FinalContext })
	if m.departing || len(collectives) > 0 {
		return
	}
	m.departing = true
	for _, p := range m.peers {
		if p != nil {
			m.sendControl(p, control(goodbyeFrame, 0, 0, 0), nil)
		}
	}
}

// failHopeless ends the operations that wait for a departed peer. It spares
// those that the application may still mean to cancel.
func (m *Matcher) failHopeless() (worked bool) {
	hopeless := m.opsWhere(func(o *op) bool {
		s := &o.item
		return s.Peer != AnySource && m.peers[s.Peer].departed && s.Context != FinalContext &&
			(s.Blocking || s.Call != 0 || s.receipt.IsAwaited())
	})
	for _, o := range hopeless {
		if o.item.receipt != nil { // a cancel frame's flush may have finished it
			err := errs.New(errs.ErrProcFailed, "rank %d has entered Finalize without doing its part", o.item.Peer)
			worked = m.withdraw(o, err) || worked
		}
	}
	return worked
}

// tellTrouble brings a new peer up to date.
func (m *Matcher) tellTrouble(p *peer) {
	for call, cause := range m.abandoned {
		m.tellAbandoned(p, call, cause)
	}
	if m.departing {
		m.sendControl(p, control(goodbyeFrame, 0, 0, 0), nil)
	}
}
