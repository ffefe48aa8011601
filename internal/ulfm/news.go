package ulfm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/mica-mpi/mica/internal/progress"
)

// Deaths and revocations reach every rank of the world in the same way. The living ranks
// form a ring, in which each is connected to its successor, and so notices its death. A
// rank tells its successor whatever it learns, and a new successor all that it knows. So
// what one survivor knows, all come to know. For speed it also tells the ranks 2, 4, 8...
// ahead, as in Bosilca et al., "Failure detection and propagation in HPC systems" (SC 2016).
//
// Cost: ⌈log₂ p⌉ messages from each of p ranks, in as many steps.

// news is what one rank tells another.
type news struct {
	losses  []loss
	revoked []ID
}

func (n news) isEmpty() bool { return len(n.losses)+len(n.revoked) == 0 }

func (n news) encode() []byte {
	encoded := binary.AppendUvarint(nil, uint64(len(n.losses)))
	for _, lost := range n.losses {
		encoded = append(binary.LittleEndian.AppendUint32(encoded, uint32(lost.rank)), byte(lost.state))
	}
	for _, id := range n.revoked {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(id))
	}
	return encoded
}

// decodeNews undoes encode. Only ranks of this job write what it reads.
func decodeNews(encoded []byte) (n news) {
	count, width := binary.Uvarint(encoded)
	for encoded = encoded[width:]; count > 0; count, encoded = count-1, encoded[5:] {
		n.losses = append(n.losses, loss{int32(binary.LittleEndian.Uint32(encoded)), state(encoded[4])})
	}
	for id := range slices.Chunk(encoded, 8) {
		n.revoked = append(n.revoked, ID(binary.LittleEndian.Uint64(id)))
	}
	return n
}

// report is news that has arrived, and has not yet been acted on.
type report struct {
	news
	source string // for errors
	// toAll means that every rank is told directly, so that the successor's copy is enough.
	toAll bool
}

// pollsBeforeReport lets the transports deliver what a rank sent before it died, which
// the report of its death may have overtaken.
const pollsBeforeReport = 4

type spreading struct {
	started   bool
	successor int
	// fresh is yet to be told to anybody, and freshForSuccessor to the successor alone.
	fresh             news
	freshForSuccessor []loss

	reports    []report
	reportsDue bool
	pollsLeft  int
}

func (l *Layer) initSpreading() {
	l.successor = l.config.Rank
	l.engine.Add(&progress.Source{Needed: &l.reportsDue, Poll: func() bool {
		if l.pollsLeft--; l.pollsLeft <= 0 {
			l.actOnReports()
		}
		return true
	}})
}

// Start begins to watch and tell other ranks. Until then, news waits, so that a rank that
// dies as soon as it has started does not keep the others from starting.
func (l *Layer) Start() {
	l.engine.Go(func() {
		l.started = true
		for distance := 1; distance < l.config.Size; distance *= 2 {
			l.peers.Connect(l.ahead(distance))
		}
		l.connectWithinNode()
		l.scheduleReports()
		l.spread()
	})
}

// connectWithinNode spares a recovery the new connections that its new trees need, which
// take most of its time. On a larger node they would cost too much to keep.
func (l *Layer) connectWithinNode() {
	const mostRanks = 32
	for rank := 0; rank < l.config.Size && l.config.LocalSize <= mostRanks; rank++ {
		if l.config.SameNode(rank) {
			l.peers.Connect(rank)
		}
	}
}

func (l *Layer) ahead(distance int) int { return (l.config.Rank + distance) % l.config.Size }

// Died takes the launcher's word that a rank is lost. Any goroutine may call it.
func (l *Layer) Died(rank int, cause error) {
	if uint(rank) >= uint(l.config.Size) {
		return
	}
	r := report{news{losses: []loss{{int32(rank), dead}}}, "launcher: " + cause.Error(), true}
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		r.losses[0].state, r.toAll = silent, false
	}
	l.engine.Go(func() { l.addReport(r) })
}

func (l *Layer) onNews(from int, encoded []byte) {
	n := decodeNews(encoded)
	n.losses = slices.DeleteFunc(n.losses, func(lost loss) bool { return l.states[lost.rank] >= lost.state })
	if n.revoked = slices.DeleteFunc(n.revoked, func(id ID) bool { return l.revoked[id] }); !n.isEmpty() {
		l.addReport(report{news: n, source: fmt.Sprintf("reported by world rank %d", from)})
	}
}

func (l *Layer) addReport(r report) {
	l.reports = append(l.reports, r)
	l.scheduleReports()
}

func (l *Layer) scheduleReports() {
	if l.started && len(l.reports) > 0 && !l.reportsDue {
		l.reportsDue, l.pollsLeft = true, pollsBeforeReport
		l.engine.Wake()
	}
}

func (l *Layer) actOnReports() {
	reports := l.reports
	if l.reports, l.reportsDue = nil, false; l.stopped != nil {
		return
	}
	for _, r := range reports {
		l.actOnLosses(r)
		for _, id := range r.revoked {
			l.revoke(id)
			l.deferAfterLoss() // it may be a membership, for which an agreement waits
		}
	}
	l.spread()
}

func (l *Layer) actOnLosses(r report) {
	for _, lost := range r.losses {
		switch {
		case !l.giveUp(lost, r.source):
		case r.toAll:
			l.freshForSuccessor = append(l.freshForSuccessor, lost)
		default:
			l.fresh.losses = append(l.fresh.losses, lost)
		}
	}
}

// spread tells the fresh news. A send may find a further loss, which calls it again.
func (l *Layer) spread() {
	if !l.started || l.stopped != nil {
		return
	}
	fresh := l.fresh
	forSuccessor := news{slices.Concat(fresh.losses, l.freshForSuccessor), fresh.revoked}
	l.fresh, l.freshForSuccessor = news{}, nil

	distance := 1
	for distance < l.config.Size && l.peers.Connect(l.ahead(distance)).Failure != nil {
		distance++
	}
	if next := l.ahead(distance); next != l.successor {
		l.successor, forSuccessor = next, news{l.knownLosses(), slices.Collect(maps.Keys(l.revoked))}
	}
	l.tell(l.successor, forSuccessor)
	for shortcut := 2; shortcut < l.config.Size; shortcut *= 2 {
		if shortcut > distance {
			l.tell(l.ahead(shortcut), fresh)
		}
	}
}

func (l *Layer) tell(rank int, n news) {
	if !n.isEmpty() && rank != l.config.Rank {
		l.messenger.Send(rank, [2]uint64{newsMessage}, n.encode(), nil)
	}
}
