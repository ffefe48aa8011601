package match

import (
	"runtime"
	"time"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/peer"
)

// remote is what matching keeps for a peer. It is small, since a job of goroutines may
// hold one for every pair of ranks.
type remote struct {
	*peer.Peer
	eagerLimit int // negative once nothing may be sent

	credit         int // bytes of unexpected messages that the peer can still hold for this rank
	creditToReturn int // the peer's credit that this rank has freed but not yet sent back

	fast   fastQueue
	offers *offers // nil until the first rendezvous

	senderCopiesNext bool // whether the peer is to copy the next message of its stream
	finalizing       bool // it has said that it will post nothing more
}

// remote returns the state for a world rank, connecting at first use.
func (m *Matcher) remote(rank int32) *remote {
	if m.remotes[rank] == nil {
		m.peers.Connect(int(rank))
	}
	return m.remotes[rank]
}

func (m *Matcher) onPeerAdded(added *peer.Peer) {
	p := &remote{Peer: added, eagerLimit: -1, credit: m.window}
	m.remotes[p.Rank] = p
	if p.Failure != nil {
		return
	}
	p.eagerLimit = min(p.Transport.EagerLimit, p.Transport.MaxPayload)
	m.sendEarlierNotices(p)
	if m.finalizing {
		m.send(p, peer.Header(finalizingFrame, 0, 0, 0), nil)
	}
}

// onPeerFailed ends everything that depends on a peer.
func (m *Matcher) onPeerFailed(failed *peer.Peer) {
	m.remotes[failed.Rank].eagerLimit = -1
	m.failOps(failed.Failure, func(o *op) bool { return o.item.Peer == failed.Rank })
	if m.config.Survivor != nil {
		m.dropOffersOf(failed.Rank)
		m.failBlockedWildcards()
	}
}

// send sends a control frame whose payload is w, or empty if w is nil.
func (m *Matcher) send(p *remote, header btl.Header, w *words) {
	var payload []byte
	if w != nil {
		payload = w.encode(m.words[:])
	}
	m.peers.Send(p.Peer, header, payload)
}

// Shutdown fails every operation, pending or to come, with err. It follows the peer
// layer's.
func (m *Matcher) Shutdown(err error) {
	m.stopped = err
	m.stopWatchingFinalize()
	m.conflicts.stop()
	m.otherCalls.stop()
	for _, p := range m.remotes {
		if p != nil {
			p.eagerLimit = -1
		}
	}
	m.keepExposedBuffers()
	m.failOps(err, func(*op) bool { return true })
}

// keepExposedBuffers keeps the collector from reusing memory that a peer may be about
// to copy: for a minute, or in a job of goroutines, for as long as the matcher lives.
func (m *Matcher) keepExposedBuffers() {
	var exposed []datatype.Buffer
	for _, o := range m.opsWhere(func(o *op) bool { return o.item.handle != 0 }) {
		exposed = append(exposed, o.item.Data.Buffer)
	}
	if m.config.Goroutines {
		m.exposed = exposed
	} else if len(exposed) > 0 {
		time.AfterFunc(time.Minute, func() { runtime.KeepAlive(exposed) })
	}
}

func (m *Matcher) failOps(err error, match func(*op) bool) {
	for _, o := range m.opsWhere(match) {
		if o.isQueued() {
			m.cancelOp(o, err)
		} else {
			m.endTransfer(m.remotes[o.item.Peer], o, err)
		}
	}
}
