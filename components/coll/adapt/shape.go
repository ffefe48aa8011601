package adapt

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/tree"
)

// shape is a kind of tree, numbered as in the algorithm parameters.
type shape int

const (
	tuned shape = iota // stands for one of the others
	binomial
	inOrderBinomial
	binary
	pipeline
	chain
	linear
)

// chains is how many hang from the root of a chain tree.
const chains = 4

// shapes places a rank in each tree, with its deepest subtrees first.
var shapes = [...]struct {
	name  string
	place func(rank, size, root int) tree.Node
}{
	tuned:    {name: "tuned"},
	binomial: {"binomial", tree.Binomial},
	inOrderBinomial: {"in_order_binomial", func(rank, size, root int) tree.Node {
		node := tree.InOrderBinomial(rank, size, root)
		slices.Reverse(node.Children)
		return node
	}},
	binary:   {"binary", tree.Binary},
	pipeline: {"pipeline", tree.Pipeline},
	chain:    {"chain", func(rank, size, root int) tree.Node { return tree.Chain(rank, size, root, chains) }},
	linear:   {"linear", tree.Linear},
}

func (s shape) String() string { return shapes[s].name }

func shapeNames() []string {
	names := make([]string, len(shapes))
	for i, s := range shapes {
		names[i] = s.name
	}
	return names
}

// cheapest picks a tree by counting the segment times that s segments take to
// cross p ranks: s⌈log₂ p⌉ in a binomial tree, about 2(s-1) + 2⌊log₂ p⌋ in a
// binary one and s + p - 2 in a pipeline. Up to three ranks, a single segment
// does best to go direct.
func cheapest(ranks, segments int) shape {
	switch {
	case segments == 1 && ranks <= 3:
		return linear
	case segments <= 2:
		return binomial
	case segments >= ranks:
		return pipeline
	default:
		return binary
	}
}

// cut divides a call's packed bytes into segments. No bytes still make one, so
// that a rank which expects more meets an error rather than silence.
type cut struct{ bytes, segmentBytes int }

func (c cut) segments() int { return max(0, c.bytes-1)/c.segmentBytes + 1 }

func (c cut) segment(i int) (offset, bytes int) {
	offset = i * c.segmentBytes
	return offset, min(c.segmentBytes, c.bytes-offset)
}

// choose returns the tree and the segments of a call, from what all ranks share.
func (s *flowSettings) choose(ranks int, a *coll.Args) (shape, cut) {
	c := cut{bytes: a.Bytes, segmentBytes: max(1, a.Bytes)}
	if asked := s.segmentBytes.In(a.Params); asked > 0 {
		unit := a.Kernel.ElementBytes()
		c.segmentBytes = max(1, asked/unit) * unit
	}
	if forced := shape(s.algorithm.In(a.Params)); forced != tuned {
		return forced, c
	}
	return cheapest(ranks, c.segments()), c
}
