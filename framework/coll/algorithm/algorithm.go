package algorithm

import "github.com/mica-mpi/mica/framework/coll/schedule"

// Shape is everything about a call that shapes its schedule.
type Shape = schedule.Shape

// Algorithm is one way to carry out a collective operation. It is immutable
// and safe for concurrent use.
type Algorithm struct {
	name  string
	needs precondition
	uses  Field
	build func(*plan)
	// custom is nil for the algorithms of this package.
	custom *Definition
}

// String returns the name of the variable that holds the algorithm, or the one
// given to [New].
func (a *Algorithm) String() string { return a.name }

// Uses reports whether any of the given fields of [Tuning] shapes the
// algorithm's schedules.
func (a *Algorithm) Uses(fields Field) bool { return a.uses&fields != 0 }

// Unmet returns "" if the algorithm can serve the call, and otherwise the
// precondition that fails, as in "needs a commutative operator". The answer
// depends only on what all ranks share. Unmet does not allocate.
func (a *Algorithm) Unmet(shape Shape, tuning Tuning) string {
	reason := a.needs.unmet(&shape.Scalars, tuning)
	if reason == "" && a.custom != nil && a.custom.Unmet != nil {
		return a.custom.Unmet(shape.Scalars, a.Effective(tuning))
	}
	return reason
}

// Build returns the schedule of rank shape.Rank. All ranks must use the same
// algorithm and tuning. It panics if [Algorithm.Unmet] objects.
func (a *Algorithm) Build(shape Shape, tuning Tuning) *schedule.Schedule {
	if reason := a.Unmet(shape, tuning); reason != "" {
		panic("algorithm: " + a.name + " " + reason)
	}
	p := &plan{Shape: shape, tuning: a.Effective(tuning)}
	a.build(p)
	return p.Finish()
}

// precondition is a set of demands on a call.
type precondition uint16

const (
	intercommunicator precondition = 1 << iota // without it, an intracommunicator
	commutative
	twoRanks
	powerOfTwoRanks
	evenRanks
	bytePerRank
	elementPerCorner
	segmentPerRank
	segmentPerHalf
)

func (needs precondition) unmet(s *schedule.Scalars, t Tuning) string {
	has := func(demand precondition) bool { return needs&demand != 0 }
	switch {
	case has(intercommunicator) && s.RemoteSize == 0:
		return "needs an intercommunicator"
	case !has(intercommunicator) && s.RemoteSize != 0:
		return "needs an intracommunicator"
	case has(commutative) && !s.Commutative:
		return "needs a commutative operator"
	case has(twoRanks) && s.Size != 2:
		return "needs exactly two ranks"
	case has(powerOfTwoRanks) && s.Size != floorPowerOfTwo(s.Size):
		return "needs a number of ranks that is a power of two"
	case has(evenRanks) && s.Size%2 != 0:
		return "needs an even number of ranks"
	case has(bytePerRank) && s.Bytes < s.Size:
		return "needs at least one byte for each rank"
	case has(elementPerCorner) && s.Bytes/elementBytes(s) < floorPowerOfTwo(s.Size):
		return "needs at least as many elements as the largest power of two up to the number of ranks"
	case has(segmentPerRank) && (t.SegmentBytes <= 0 || s.Bytes/s.Size < wholeUnits(t.SegmentBytes, elementBytes(s))):
		return "needs a segment size, and a full segment for each rank"
	case has(segmentPerHalf) && s.Bytes/2 < max(1, t.SegmentBytes):
		return "needs a full segment in each half of the buffer"
	}
	return ""
}

// elementBytes returns the unit in which a reduction may be cut.
func elementBytes(s *schedule.Scalars) int { return max(1, s.ElementBytes) }
