package peer

import (
	"slices"

	"github.com/mica-mpi/mica/framework/btl"
)

// Silence proves no death. A peer that another rank has given up is given up here too, and
// never heard again. It may be alive and connected, so it is told, or it would wait for ever.

// GiveUp fails a peer on another's word. If expel is set, the peer is told once it can be.
func (l *Layer) GiveUp(rank int, err error, expel bool) {
	switch p := l.peers[rank]; {
	case l.closing || l.stopped != nil:
	case p == nil:
		l.failUnconnected(rank, err).expelAtFirstFrame = expel
	case p.Failure != nil:
	case !expel:
		l.fail(p, err)
	case p.backlog == nil:
		l.fail(p, err)
		l.sendExpulsion(p)
	default:
		// The btl may hold a part of the first frame, so the rest has to follow.
		first := p.backlog
		payload := slices.Clone(first.nextPayload(p))
		header := first.Header
		l.fail(p, err)
		l.queueCopy(p, header, payload)
		l.sendExpulsion(p)
	}
}

func (l *Layer) sendExpulsion(p *Peer) {
	l.queueCopy(p, Header(expelledFrame, 0, 0, 0), nil)
	l.Flush(p)
}

// answerExpelled follows a frame from a peer that was given up before the two had talked.
func (l *Layer) answerExpelled(p *Peer) {
	p.expelAtFirstFrame = false
	if _, endpoint, err := l.config.Connect(int(p.Rank)); err == nil {
		p.endpoint = endpoint
		l.sendExpulsion(p)
	}
}

// OnExpulsion has expelled called when a peer says that it has given this rank up. Call it
// before any transport starts. From then on nothing at all is heard from a failed peer.
func (l *Layer) OnExpulsion(expelled func(by int)) {
	l.ignoresFailed = true
	l.Handle(expelledFrame, Handler{Receive: func(p *Peer, _ *btl.Header, _ []byte) bool {
		expelled(int(p.Rank))
		return true
	}})
}

// IsConnected reports whether this rank has talked with another, which has not failed.
func (l *Layer) IsConnected(rank int) bool {
	return l.peers[rank] != nil && l.peers[rank].Failure == nil
}
