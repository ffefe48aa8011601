package tree_test

import (
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

type placer func(rank, size, root int) tree.Node

func ceilLog2(size int) int  { return bits.Len(uint(size - 1)) }
func floorLog2(size int) int { return bits.Len(uint(size)) - 1 }

func chain(chains int) placer {
	return func(rank, size, root int) tree.Node { return tree.Chain(rank, size, root, chains) }
}

func knomial(radix int) placer {
	return func(rank, size, root int) tree.Node { return tree.Knomial(rank, size, root, radix) }
}

func preorder(fanout int) placer {
	return func(rank, size, _ int) tree.Node { return tree.Preorder(rank, size, fanout) }
}

var trees = map[string]struct {
	place               placer
	ordered, rootIsZero bool
	maxHeight           func(size int) int
}{
	"linear":            {tree.Linear, true, false, func(int) int { return 1 }},
	"pipeline":          {tree.Pipeline, false, false, func(size int) int { return size - 1 }},
	"no chains":         {chain(0), false, false, func(size int) int { return size - 1 }},
	"four chains":       {chain(4), false, false, func(size int) int { return (size + 2) / 4 }},
	"binary":            {tree.Binary, false, false, floorLog2},
	"binomial":          {tree.Binomial, false, false, floorLog2},
	"radix 1":           {knomial(1), false, false, floorLog2},
	"radix 4":           {knomial(4), false, false, func(size int) int { return (ceilLog2(size) + 1) / 2 }},
	"in-order binomial": {tree.InOrderBinomial, true, false, ceilLog2},
	"in-order binary":   {tree.InOrderBinary, true, false, ceilLog2},
	"preorder 1":        {preorder(1), true, true, func(size int) int { return size - 1 }},
	"preorder 2":        {preorder(2), true, true, floorLog2},
	"preorder 4":        {preorder(4), true, true, func(size int) int { return (ceilLog2(size) + 1) / 2 }},
}

// descend returns the ranks of a subtree in the order in which a reduction
// would combine them, and its height.
func descend(t *testing.T, place placer, rank, parent, size, root int) (ranks []int, height int) {
	node := place(rank, size, root)
	if node.Parent != parent {
		t.Fatalf("size %d, root %d: rank %d has parent %d, but is a child of %d", size, root, rank, node.Parent, parent)
	}
	ranks = []int{rank}
	for _, child := range node.Children {
		below, childHeight := descend(t, place, child, rank, size, root)
		height = max(height, childHeight+1)
		if child < rank {
			ranks = append(below, ranks...)
		} else {
			ranks = append(ranks, below...)
		}
	}
	return ranks, height
}

func TestTreesSpanAllRanks(t *testing.T) {
	var calls [][2]int
	for size := 1; size <= 33; size++ {
		for root := range size {
			calls = append(calls, [2]int{size, root})
		}
	}
	calls = append(calls, [2]int{1000, 0}, [2]int{4095, 4094}, [2]int{4096, 0}, [2]int{4096, 1365})
	for name, tc := range trees {
		t.Run(name, func(t *testing.T) {
			for _, call := range calls {
				size, root := call[0], call[1]
				if tc.rootIsZero && root != 0 {
					continue
				}
				ranks, height := descend(t, tc.place, root, tree.None, size, root)
				if !tc.ordered {
					slices.Sort(ranks)
				}
				if len(ranks) != size || !slices.IsSorted(ranks) || len(slices.Compact(ranks)) != size ||
					ranks[0] != 0 || ranks[size-1] != size-1 {
					t.Fatalf("size %d, root %d: the tree holds %v", size, root, ranks)
				}
				if height > tc.maxHeight(size) {
					t.Fatalf("size %d, root %d: height %d is above %d", size, root, height, tc.maxHeight(size))
				}
			}
		})
	}
}

func TestTreesHaveTheirForm(t *testing.T) {
	const size = 7
	for _, tc := range []struct {
		name     string
		place    placer
		root     int
		children [size][]int
	}{
		{"linear", tree.Linear, 2, [size][]int{2: {3, 4, 5, 6, 1, 0}}},
		{"pipeline", tree.Pipeline, 5, [size][]int{5: {6}, 6: {0}, 0: {1}, 1: {2}, 2: {3}, 3: {4}}},
		{"four chains", chain(4), 0, [size][]int{0: {1, 3, 5, 6}, 1: {2}, 3: {4}}},
		{"binary", tree.Binary, 0, [size][]int{0: {1, 2}, 1: {3, 5}, 2: {4, 6}}},
		{"binomial", tree.Binomial, 1, [size][]int{1: {5, 3, 2}, 3: {4}, 5: {0, 6}}},
		{"radix 3", knomial(3), 0, [size][]int{0: {6, 3, 2, 1}, 3: {5, 4}}},
		{"in-order binomial", tree.InOrderBinomial, 3, [size][]int{3: {2, 0, 4}, 0: {1}, 4: {5, 6}}},
		{"in-order binary", tree.InOrderBinary, 3, [size][]int{3: {1, 5}, 1: {0, 2}, 5: {4, 6}}},
		{"preorder 2", preorder(2), 0, [size][]int{0: {1, 4}, 1: {2, 3}, 4: {5, 6}}},
	} {
		var got [size][]int
		for rank := range got {
			got[rank] = tc.place(rank, size, tc.root).Children
		}
		if !reflect.DeepEqual(got, tc.children) {
			t.Errorf("%s: children are %v, want %v", tc.name, got, tc.children)
		}
	}
}

func TestInOrderBinomialSpanIsTheSubtree(t *testing.T) {
	for size := 1; size <= 20; size++ {
		for root := range size {
			for rank := range size {
				ranks, _ := descend(t, tree.InOrderBinomial, rank, tree.InOrderBinomial(rank, size, root).Parent, size, root)
				if first, end := tree.InOrderBinomialSpan(rank, size, root); first != ranks[0] || end != first+len(ranks) {
					t.Fatalf("size %d, root %d: rank %d spans [%d, %d), but heads %v", size, root, rank, first, end, ranks)
				}
			}
		}
	}
}

// Anything that took time or space in proportion to 2⁴⁰ ranks would not return.
func TestARankIsPlacedWithoutBuildingTheTree(t *testing.T) {
	const size, root = 1<<40 - 3, 1 << 38
	for name, tc := range trees {
		if name == "linear" {
			continue
		}
		for _, rank := range []int{1, size / 3, size - 1} {
			parent := tc.place(rank, size, root).Parent
			if !slices.Contains(tc.place(parent, size, root).Children, rank) {
				t.Errorf("%s: rank %d is no child of its parent %d", name, rank, parent)
			}
		}
	}
}

func ExampleBinomial() {
	for rank := range 4 {
		fmt.Printf("%d: %+v\n", rank, tree.Binomial(rank, 4, 0))
	}
	// Output:
	// 0: {Parent:-1 Children:[2 1]}
	// 1: {Parent:0 Children:[]}
	// 2: {Parent:0 Children:[3]}
	// 3: {Parent:2 Children:[]}
}
