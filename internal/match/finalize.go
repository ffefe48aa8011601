package match

import (
	"maps"
	"time"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// A rank that has waited a while in Finalize tells its peers. Each time one of them
// falls idle, it looks for waits that only such ranks could end. One that names its
// peer, and cannot be cancelled, fails. Any other is stalled: another goroutine may
// still send to it or cancel it, so it draws a warning and goes on.

const (
	// While more than fewPending operations are pending, checks are checkInterval apart.
	fewPending    = 32
	checkInterval = 250 * time.Millisecond
	// warningDelay is how long a wait is stalled before the warning.
	warningDelay = 500 * time.Millisecond
)

type finalizeWatch struct {
	anyPeer, checkDue bool
	connecting        bool          // this check has deferred connections
	nextCheck         time.Duration // by progress.Clock
	timer             *time.Timer   // ends the engine's sleep
	// warnAt is when to warn of each stalled wait, or 0 once that is done.
	warnAt map[waitID]time.Duration
}

// waitID is a wait for one operation, or for any of a group.
type waitID struct {
	op    uint64
	group request.WaitGroup
}

// AnnounceFinalize tells the peers that this rank will post nothing more, so that those
// who wait for it fail instead of hanging. It does nothing while a collective is in
// progress, since that may yet post.
func (m *Matcher) AnnounceFinalize() {
	if m.finalizing || len(m.opsWhere(func(o *op) bool { return o.key.Call != 0 && o.key.Context != FinalContext })) > 0 {
		return
	}
	m.finalizing = true
	for _, p := range m.remotes {
		if p != nil {
			m.send(p, peer.Header(finalizingFrame, 0, 0, 0), nil)
		}
	}
}

func (m *Matcher) onFinalizing(p *remote, _ *btl.Header, _ []byte) (valid bool) {
	p.finalizing, m.watch.anyPeer = true, true
	if m.config.Survivor != nil {
		m.config.Survivor.Finalizing(int(p.Rank))
	}
	return true
}

// scheduleWaitCheck is called as the engine is about to sleep.
func (m *Matcher) scheduleWaitCheck() {
	// No rank of an intercommunicator's other group need be connected yet.
	if m.stopped != nil || !m.watch.anyPeer && (m.contexts.inter == 0 || m.wildPosted == 0) {
		return
	}
	if wait := m.watch.nextCheck - progress.Clock(); wait > 0 && m.posted.size+m.offered+len(m.receiving) > fewPending {
		m.wakeAfter(wait)
	} else {
		m.watch.checkDue = true
	}
}

func (m *Matcher) wakeAfter(d time.Duration) {
	if m.watch.timer == nil {
		m.watch.timer = time.AfterFunc(d, m.engine.Wake)
	} else {
		m.watch.timer.Reset(d)
	}
}

func (m *Matcher) stopWatchingFinalize() {
	if m.watch.timer != nil {
		m.watch.timer.Stop()
	}
}

// stalledWait is the operations of a wait that no other rank will complete.
type stalledWait struct {
	count int
	entry Entry // one of them, unless all are with this rank itself
}

func (m *Matcher) checkWaits() (worked bool) {
	m.watch.checkDue, m.watch.connecting, m.watch.nextCheck = false, false, progress.Clock()+checkInterval
	stalled, noSender := map[waitID]stalledWait{}, map[uint64]bool{}
	for _, o := range m.opsWhere(func(o *op) bool { return o.key.Context != FinalContext }) {
		id, awaited := waitOf(o)
		if !awaited {
			continue
		}
		s, wait := &o.item, stalled[id]
		switch {
		case s.Peer == AnySource:
			if _, known := noSender[s.Context]; !known {
				noSender[s.Context] = m.allSendersFinalizing(s.Context)
			}
			if !noSender[s.Context] {
				continue
			}
			wait.entry = entryOf(o)
		case id.group != 0 && int(s.Peer) == m.config.Rank:
		case !m.remotes[s.Peer].finalizing:
			continue
		case id.group == 0:
			worked = m.cancelOp(o, finalizedError(s)) || worked
			continue
		case !o.isQueued() && (s.granted || !s.Kind.IsSend()): // matched, and on its way
			continue
		default:
			wait.entry = entryOf(o)
		}
		wait.count++
		stalled[id] = wait
	}
	maps.DeleteFunc(stalled, func(id waitID, wait stalledWait) bool {
		return wait.entry.Event == nil || id.group != 0 && !id.group.HasSize(wait.count)
	})
	m.warnOfStalled(stalled)
	return worked || m.watch.connecting
}

func finalizedError(s *opState) error {
	const text = "rank %d has entered Finalize without doing its part"
	if s.lacksCredit {
		return errs.New(errs.ErrProcFailed, text+" (%s)", s.Peer, OverLimitNote)
	}
	return errs.New(errs.ErrProcFailed, text, s.Peer)
}

// waitOf returns the wait that o is part of, if there is one.
func waitOf(o *op) (id waitID, awaited bool) {
	switch s := &o.item; {
	case s.isFinished(): // by the flush of a cancel frame
		return id, false
	case s.Blocking || s.Call != 0 || s.record.IsAwaited():
		return waitID{op: s.id}, true
	default:
		id.group = s.record.WaitGroup()
		return id, id.group != 0
	}
}

// allSendersFinalizing reports whether every other rank that can send on a context is
// in Finalize or dead. While all that are connected are, it connects to as many again,
// which answer if they are too.
func (m *Matcher) allSendersFinalizing(context uint64) bool {
	var senders []int32 // the world, for a communicator that has been freed
	if c := m.contexts.byContext[context]; c != nil {
		if senders = c.remote; len(senders) == 0 {
			senders = c.local
		}
	}
	var unconnected []int32
	finalizing := 0
	for rank := range m.members(senders, nil) {
		switch p := m.remotes[rank]; {
		case int(rank) == m.config.Rank:
		case p == nil:
			unconnected = append(unconnected, rank)
		case p.finalizing:
			finalizing++
		case p.Failure == nil:
			return false
		}
	}
	if len(unconnected) == 0 {
		return finalizing > 0
	}
	// Deferred, since a failure to connect ends operations, which the caller is going through.
	m.engine.Defer(&progress.Task{Run: func() {
		for _, rank := range unconnected[:min(max(finalizing, 1), len(unconnected))] {
			m.remote(rank)
		}
	}})
	m.watch.connecting = true
	return false
}

func (m *Matcher) warnOfStalled(stalled map[waitID]stalledWait) {
	now, warnAt := progress.Clock(), make(map[waitID]time.Duration, len(stalled))
	var due []Entry
	for id, wait := range stalled {
		at, known := m.watch.warnAt[id]
		switch {
		case !known:
			at = now + warningDelay
		case at != 0 && at <= now:
			at, due = 0, append(due, wait.entry)
		}
		if warnAt[id] = at; at != 0 {
			m.wakeAfter(checkInterval)
		}
	}
	if m.watch.warnAt = warnAt; len(due) > 0 {
		m.config.Stalled(due)
	}
}
