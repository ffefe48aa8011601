package algorithm

// maxSegments bounds the size of a schedule: a segment size that would cut a
// buffer into more segments than this is raised until it does not.
const maxSegments = 4096

// defaultFanout is the tree fan-out, number of chains and radix that a
// [Tuning] gets where it gives none.
const defaultFanout = 4

// Tuning holds the settings that adjust an algorithm. A field that is zero or
// negative takes its default.
type Tuning struct {
	// SegmentBytes is the size of a pipeline's segments. A reduction rounds
	// it down to whole elements, at least one. It is raised where it would
	// make more than 4,096 segments. The default is one segment.
	SegmentBytes int
	// TreeFanout is the most children that a rank has in a tree whose form
	// the algorithm's name leaves open. The default is 4.
	TreeFanout int
	// ChainFanout is the number of chains. The default is 4.
	ChainFanout int
	// Radix is that of a k-nomial tree, at least 2. The default is 4.
	Radix int
	// MaxRequests limits the messages in flight. The default is no limit.
	MaxRequests int
}

// Field is a set of the fields of [Tuning].
type Field uint8

// The fields of [Tuning].
const (
	SegmentBytes Field = 1 << iota
	TreeFanout
	ChainFanout
	Radix
	MaxRequests
)

// Effective returns tuning as the algorithm sees it: defaults filled in, and
// the fields that it does not use zero.
func (a *Algorithm) Effective(tuning Tuning) Tuning {
	pick := func(field Field, value, fallback int) int {
		switch {
		case !a.Uses(field):
			return 0
		case value <= 0:
			return fallback
		}
		return value
	}
	return Tuning{
		SegmentBytes: pick(SegmentBytes, tuning.SegmentBytes, 0),
		TreeFanout:   pick(TreeFanout, tuning.TreeFanout, defaultFanout),
		ChainFanout:  pick(ChainFanout, tuning.ChainFanout, defaultFanout),
		Radix:        pick(Radix, tuning.Radix, defaultFanout),
		MaxRequests:  pick(MaxRequests, tuning.MaxRequests, 0),
	}
}
