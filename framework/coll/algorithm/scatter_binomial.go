package algorithm

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

// ScatterBinomial hands blocks down a binomial tree whose subtrees are runs of
// consecutive ranks, so the root sends each run straight from its input.
//
//	Cost: at most lg α + (p-1)bβ. Scratch is the blocks of an inner rank's subtree.
var ScatterBinomial = &Algorithm{name: "ScatterBinomial", build: scatterBinomial}

func scatterBinomial(p *plan) {
	node := tree.InOrderBinomial(p.Rank, p.Size, p.Root)
	if p.Rank == p.Root {
		for _, child := range slices.Backward(node.Children) {
			p.Send(child, p.subtreeBlocks(input(0), 0, child))
		}
		p.keepRootBlock()
		return
	}
	blocks := output(p.Bytes)
	if len(node.Children) > 0 {
		blocks = p.Scratch(p.subtreeBytes(p.Rank))
	}
	p.Receive(node.Parent, blocks)
	for _, child := range slices.Backward(node.Children) {
		p.Send(child, p.subtreeBlocks(blocks, p.Rank, child))
	}
	p.Copy(output(p.Bytes), blocks.Slice(0, p.Bytes))
}
