package colltest

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
)

const (
	// A call whose ranks together hold more than maxTrialBytes is tried only on up
	// to smallRanks, and just past an edge unless its data is of the first kind.
	maxTrialBytes = 64 << 10
	smallRanks    = 3
)

// trial is one call to try. All ranks make the same ones.
type trial struct {
	*setting
	op    coll.Operation
	form  coll.Form
	data  *dataKind
	count int // elements in a block, or in a typical one
	root  int // an id; in a barrier, of the rank that comes late
	// mixed has the layouts differ from rank to rank, and from side to side.
	inPlace, mixed bool
}

func (t *trial) slot() string { return t.op.Slot(t.form) }

func (t *trial) String() string {
	text := fmt.Sprintf("%s on %s", t.slot(), t.name)
	if t.nodes != nil {
		text += fmt.Sprint(" on nodes ", t.nodes)
	}
	if t.op == coll.Barrier {
		return fmt.Sprintf("%s, rank %d last", text, t.root)
	}
	if t.op.Rooted() {
		text += fmt.Sprintf(", root %d", t.root)
	}
	text += fmt.Sprintf(", count %d, %s", t.count, t.data.name)
	if t.inPlace {
		text += ", in place"
	}
	if t.mixed {
		text += ", mixed datatypes"
	}
	return text
}

func (t *trial) describe(err error) error { return fmt.Errorf("%v: rank %d: %w", t, t.me, err) }

func (t *trial) kinds() []*dataKind {
	if t.op.Reduces() {
		return reducedKinds
	}
	return movedKinds
}

// inPlaceChoices returns the values that inPlace may take.
func (t *trial) inPlaceChoices() []bool {
	if t.comm.IsInter() || t.op.IsNeighbor() || t.op == coll.Bcast {
		return []bool{false}
	}
	return []bool{false, true}
}

// counts returns those at which algorithms tend to go wrong: around the number
// of ranks, around one segment, and around a segment for each rank.
func (t *trial) counts(segmentBytes []int) []int {
	p := t.ranks()
	counts := []int{0, 1, p - 1, p, 2*p + 1}
	blocks := p // that all ranks hold together
	if hasBlockForEachPeer(t.op) {
		blocks *= p
	}
	for _, bytes := range segmentBytes {
		n := max(1, bytes/t.data.bytes)
		for _, count := range []int{n - 1, n, n + 1, 2 * n, (p+1)*n + 1} {
			sampled := p <= smallRanks && (t.data == t.kinds()[0] || count == n+1)
			if sampled || count*t.data.bytes*blocks <= maxTrialBytes {
				counts = append(counts, count)
			}
		}
	}
	slices.Sort(counts)
	return slices.Compact(counts)
}

// byCount tries every count with every kind of data. In place, layout and root
// take turns, starting at another point for each kind and size.
func (t trial) byCount(segmentBytes []int) []trial {
	var trials []trial
	choices := t.inPlaceChoices()
	for k, kind := range t.kinds() {
		t.data = kind
		for i, count := range t.counts(segmentBytes) {
			turn := i + k + t.ranks()
			t.count, t.root = count, (i+3*k)%t.ranks()
			t.mixed, t.inPlace = turn%2 == 1, choices[turn/2%len(choices)]
			trials = append(trials, t)
		}
	}
	return trials
}

// byRoot tries every root, in place and not, on the first two kinds of data.
func (t trial) byRoot() []trial {
	roots := 1
	if t.op.Rooted() {
		roots = t.ranks()
	}
	var trials []trial
	t.count = t.ranks() + 2
	for t.root = range roots {
		for i, inPlace := range t.inPlaceChoices() {
			for k, kind := range t.kinds()[:2] {
				t.data, t.inPlace, t.mixed = kind, inPlace, (t.root+i+k)%2 == 1
				trials = append(trials, t)
			}
		}
	}
	return trials
}

// overlapping returns calls to have outstanding together. Two are alike, so that
// they would share whatever the component caches.
func (t trial) overlapping() []trial {
	t.data, t.count = t.kinds()[0], t.ranks()+1
	other := t
	other.data, other.count, other.root = t.kinds()[1], 3, t.ranks()-1
	return []trial{t, other, t}
}
