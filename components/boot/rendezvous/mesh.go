package rendezvous

import (
	"crypto/tls"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

// mesh is a rank's links. For each of the distances d it keeps one to the first rank from
// rank+d on that is not gone. So however many die, the survivors form a ring, and some
// survivor calls each dead rank and is refused. The longer links make news reach all p
// ranks in O(log p) hops, and carry it past ranks that are stopped.
//
// News, which is a death, an abort or this rank's goodbye, is sent on every link and again
// on each new connection. A rank passes on a death or an abort when it first hears of it.
type mesh struct {
	*settings
	tasks *tasks
	// These are called without the lock.
	onStep  func(step step, payload []byte)
	onLoss  func(peer int, cause error)
	onAbort func(abort)

	instance string
	host     netip.Addr // rank 0's
	changed  signal     // a link has ended, or a peer is gone

	mu        sync.Mutex
	addresses map[int]netip.AddrPort
	links     map[*link]struct{}
	dialed    map[int]*link
	gone      map[int]peerState
	news      []message
	// ending is set once some rank has said goodbye. All are then in Finalize, and a
	// refusal no longer proves a death.
	ending bool
	// leaving is set once this rank has sent its last message.
	leaving bool
}

type peerState int

const (
	silent peerState = iota + 1 // for this rank alone: it may be alive beyond a cut
	dead
	departed
)

func linkPurpose(instance string, listener int) string {
	return fmt.Sprintf("boot/rendezvous link %s %d", instance, listener)
}

func addressKey(rank int) string { return strconv.Itoa(rank) }

func (m *mesh) start(met *meeting) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.instance, m.host, m.addresses = met.Instance, met.Host, met.Neighbors
	g := &admitter{settings: m.settings, purpose: linkPurpose(m.instance, m.rank), expected: 2 * bits.Len(uint(m.size)), admitted: m.accept}
	g.open(m.tasks, met.listener)
	m.repair()
}

// learn takes every rank's address, by addressKey.
func (m *mesh) learn(addresses map[string][]byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for peer := range m.size {
		if address, err := netip.ParseAddrPort(string(addresses[addressKey(peer)])); err == nil {
			m.addresses[peer] = address
		}
	}
	m.repair()
}

// repair dials the links that are lacking. It needs the lock.
func (m *mesh) repair() {
	if m.ending {
		return
	}
	for distance := range distances(m.size) {
		peer := (m.rank + distance) % m.size
		for m.gone[peer] != 0 {
			peer = (peer + 1) % m.size
		}
		m.dialOnce(peer, m.peerTimeout)
	}
}

// dialOnce needs the lock.
func (m *mesh) dialOnce(peer int, timeout time.Duration) {
	address, known := m.addresses[peer]
	if !known || peer == m.rank || m.dialed[peer] != nil || m.leaving {
		return
	}
	if address.Addr().IsLoopback() {
		address = netip.AddrPortFrom(m.host, address.Port())
	}
	l := newLink(peer)
	m.dialed[peer], m.links[l] = l, struct{}{}
	m.tasks.Go(func() {
		defer m.remove(l)
		m.watch(l, address, timeout)
	})
}

func (m *mesh) accept(conn *tls.Conn, h *hello) {
	if !m.isPeer(h.Rank) {
		return
	}
	l := newLink(h.Rank)
	l.sendAndKeep(message{Hello: &hello{Rank: m.rank}})
	m.mu.Lock()
	m.links[l] = struct{}{}
	m.mu.Unlock()
	defer m.remove(l)
	if wasReset := m.onConnectionEnd(l.peer, m.carry(l, conn)); wasReset {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.dialOnce(l.peer, confirmTimeout)
	}
}

func (m *mesh) isPeer(rank int) bool { return rank >= 0 && rank < m.size && rank != m.rank }

func (m *mesh) remove(l *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.links, l)
	m.changed.raise()
}

func (m *mesh) carry(l *link, conn *tls.Conn) error {
	m.mu.Lock()
	l.restart(m.news)
	m.mu.Unlock()
	return l.carry(m.tasks.ctx, conn, m.size*maxPutBytes, func(got message) (last bool) {
		switch {
		case got.Step != 0:
			m.onStep(step{got.Step, l.peer}, got.payload)
		case got.Death != nil:
			m.noteDeath(*got.Death)
			return got.Death.Rank == l.peer
		case got.Abort != nil:
			m.onAbort(*got.Abort)
			return true
		case got.Goodbye:
			m.noteGoodbye(l.peer)
			return true
		}
		return false
	})
}

// sendStep sends to the rank at one of the distances.
func (m *mesh) sendStep(peer, number int, payload []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.dialed[peer]; l != nil {
		l.sendAndKeep(message{Step: number, payload: payload})
	}
}

// announce needs the lock.
func (m *mesh) announce(news message) {
	m.news = append(m.news, news)
	for l := range m.links {
		l.send(news)
	}
}

func (m *mesh) noteGoodbye(peer int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gone[peer], m.ending = departed, true
	m.changed.raise()
}

// leave sends this rank's last message, and waits up to timeout for each neighbor to
// hang up. Closing first might reset a connection and lose the message.
func (m *mesh) leave(last message, timeout time.Duration) {
	m.mu.Lock()
	m.leaving = true
	m.announce(last)
	m.mu.Unlock()
	for expired := time.After(timeout); m.hasNeighbours(); {
		select {
		case <-m.changed:
		case <-expired:
			return
		}
	}
}

func (m *mesh) hasNeighbours() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for l := range m.links {
		if m.gone[l.peer] == 0 {
			return true
		}
	}
	return false
}
