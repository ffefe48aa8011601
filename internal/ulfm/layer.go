// Package ulfm lets a rank outlive others, by the rules of User-Level Failure Mitigation.
// It spreads the news of deaths and revocations to every rank, keeps what each
// communicator knows of them, and runs the agreements of package consensus.
//
// A session has a Layer only if mpi_ft_enable is set. All state is guarded by the
// progress engine. Exported methods are for use outside it unless they say otherwise.
package ulfm

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
)

// Config is what a layer needs of its rank.
type Config struct {
	Engine *progress.Engine
	Peers  *peer.Layer
	// Rank and Size are the world's.
	Rank, Size int
	// LocalSize counts the ranks for which SameNode holds.
	LocalSize int
	SameNode  func(rank int) bool
	// Expelled is told, inside the engine, that the other ranks have given this one up.
	Expelled func(cause error)
}

// Layer is one rank's knowledge of failures.
type Layer struct {
	config    Config
	engine    *progress.Engine
	peers     *peer.Layer
	matcher   *match.Matcher
	messenger *peer.Messenger

	// losses is in the order noticed. A rank comes again if its death is proved later.
	losses    []loss
	lossCount atomic.Int32 // len(losses), for use outside the engine
	states    map[int32]state
	// afterLoss is deferred, since a loss may be noticed in the middle of a send.
	afterLoss    progress.Task
	afterLossDue bool
	nextLoss     atomic.Pointer[chan struct{}]

	expelled atomic.Bool
	// noQuorumSize is the size of the largest communicator in which this rank lacks a quorum, or 0.
	noQuorumSize atomic.Int32

	spreading
	communicators
	agreements
	stopped error
}

// loss is the end of a rank.
type loss struct {
	rank  int32
	state state
}

// state says whether a rank is lost, and how. A later one may replace an earlier.
type state uint8

const (
	alive      state = iota
	finalizing       // it is alive, but takes part in no agreement except Finalize's
	silent           // it may be alive, beyond a cut link
	dead
)

// The kinds of message, in the low byte of a header's first word.
const (
	newsMessage = iota
	finalizedMessage
	firstAgreementMessage // and above it, by consensus.Kind
)

// New returns a layer. Call it before the matcher is made, so that it hears of a death
// before any operation does, and then call Attach.
func New(config Config) *Layer {
	l := &Layer{config: config, engine: config.Engine, peers: config.Peers, states: map[int32]state{}}
	l.afterLoss.Run = l.runAfterLoss
	l.nextLoss.Store(new(make(chan struct{})))
	l.initSpreading()
	l.initCommunicators()
	l.initAgreements()
	l.peers.Observe(peer.Observer{Added: func(*peer.Peer) {}, Failed: l.onPeerFailed})
	l.peers.OnExpulsion(l.onExpulsion)
	l.messenger = l.peers.Messenger("ulfm")
	l.messenger.Handle(l.onMessage)
	return l
}

// Attach gives the layer its matcher.
func (l *Layer) Attach(m *match.Matcher) { l.matcher = m }

func (l *Layer) onMessage(rank int, header [2]uint64, data []byte) {
	switch uint8(header[0]) {
	case newsMessage:
		l.onNews(rank, data)
	case finalizedMessage:
		l.onFinalized()
	default:
		l.onAgreementMessage(rank, header, data)
	}
}

func (l *Layer) onPeerFailed(p *peer.Peer) {
	if l.states[p.Rank] >= silent { // on another's word
		return
	}
	lost := loss{p.Rank, silent}
	if errors.Is(p.Failure, btl.ErrEnded) ||
		l.config.SameNode(int(p.Rank)) && errors.Is(p.Failure, errs.ErrProcFailed) && !errors.Is(p.Failure, os.ErrDeadlineExceeded) {
		lost.state = dead
	}
	l.record(lost)
	l.fresh.losses = append(l.fresh.losses, lost)
}

// giveUp acts on a loss that another has seen, and reports whether it was news.
func (l *Layer) giveUp(lost loss, source string) bool {
	if l.states[lost.rank] >= lost.state || int(lost.rank) == l.config.Rank {
		return false
	}
	l.record(lost)
	l.peers.GiveUp(int(lost.rank), errs.New(errs.ErrProcFailed, "rank %d failed (%s)", lost.rank, source), lost.state == silent)
	return true
}

func (l *Layer) record(lost loss) {
	l.losses, l.states[lost.rank] = append(l.losses, lost), lost.state
	l.lossCount.Add(1)
	l.deferAfterLoss()
}

func (l *Layer) deferAfterLoss() {
	if !l.afterLossDue {
		l.afterLossDue = true
		l.engine.Defer(&l.afterLoss)
	}
}

func (l *Layer) runAfterLoss() {
	if l.afterLossDue = false; l.stopped != nil {
		return
	}
	l.spread()
	l.tellAgreements()
	close(*l.nextLoss.Swap(new(make(chan struct{}))))
}

// NextLoss returns a channel that is closed at the next loss.
func (l *Layer) NextLoss() <-chan struct{} { return *l.nextLoss.Load() }

// Finalizing implements match.Survivor.
func (l *Layer) Finalizing(rank int) {
	if l.states[int32(rank)] == alive && rank != l.config.Rank {
		l.record(loss{int32(rank), finalizing})
	}
}

func (l *Layer) onExpulsion(by int) {
	if l.expelled.Store(true); l.stopped == nil {
		l.config.Expelled(errs.New(errs.ErrProcFailed, "this rank was expelled: world rank %d says that the job has lost touch with it, and goes on without it", by))
	}
}

// noteQuorum follows an agreement among size ranks that has lost some. The larger communicator
// says more about the job: a rank that is outnumbered in a pair may be of the world's majority.
func (l *Layer) noteQuorum(size int, hasQuorum bool) {
	switch {
	case size < int(l.noQuorumSize.Load()):
	case hasQuorum:
		l.noQuorumSize.Store(0)
	default:
		l.noQuorumSize.Store(int32(size))
	}
}

// Excluded reports whether the job may be going on without this rank: it was expelled, or
// found itself on the smaller side of a cut. It may be called anywhere.
func (l *Layer) Excluded() bool {
	return l != nil && (l.expelled.Load() || l.noQuorumSize.Load() > 0)
}

// Shutdown fails every agreement, pending or to come, with err. Call it inside the engine.
func (l *Layer) Shutdown(err error) {
	l.stopped = err
	for id, a := range l.running {
		delete(l.running, id)
		a.end(nil, err)
	}
}

// Describe returns lines for a hang report.
func (l *Layer) Describe() (lines []string) {
	l.engine.Do(func() {
		for _, a := range l.running {
			if awaited := a.awaited(); len(awaited) > 0 {
				lines = append(lines, fmt.Sprintf("waits for world ranks %v in an agreement", awaited))
			}
		}
		if known := l.knownLosses(); len(known) > 0 {
			ranks := make([]int32, len(known))
			for i, lost := range known {
				ranks[i] = lost.rank
			}
			lines = append(lines, fmt.Sprintf("has lost world ranks %v", ranks))
		}
	})
	return lines
}

// knownLosses returns each rank that is dead or silent, once.
func (l *Layer) knownLosses() (known []loss) {
	for _, lost := range l.losses {
		if lost.state >= silent && lost.state == l.states[lost.rank] {
			known = append(known, lost)
		}
	}
	return known
}
