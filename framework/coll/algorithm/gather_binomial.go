package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// GatherBinomial collects blocks up a binomial tree whose subtrees are runs of
// consecutive ranks, so the root receives each run straight into place.
//
//	Cost: at most lg α + (p-1)bβ. Scratch is the blocks of an inner rank's subtree.
var GatherBinomial = &Algorithm{name: "GatherBinomial", build: gatherBinomial}

func gatherBinomial(p *plan) {
	node := tree.InOrderBinomial(p.Rank, p.Size, p.Root)
	if p.Rank == p.Root {
		for _, child := range node.Children {
			p.Receive(child, p.subtreeBlocks(output(0), 0, child))
		}
		p.keepContribution()
		return
	}
	blocks := input(p.Bytes)
	if len(node.Children) > 0 {
		blocks = p.Scratch(p.subtreeBytes(p.Rank))
		for _, child := range node.Children {
			p.Receive(child, p.subtreeBlocks(blocks, p.Rank, child))
		}
		p.Copy(blocks.Slice(0, p.Bytes), input(p.Bytes))
	}
	p.Send(node.Parent, blocks)
}

// subtreeBytes returns the size of the blocks of the subtree that head, which
// is not the root, has in the in-order binomial tree.
func (p *plan) subtreeBytes(head int) int {
	first, end := tree.InOrderBinomialSpan(head, p.Size, p.Root)
	return (end - first) * p.Bytes
}

// subtreeBlocks returns the blocks of head's subtree within blocks, which
// starts with that of rank first.
func (p *plan) subtreeBlocks(blocks ref, first, head int) ref {
	return blocks.Slice((head-first)*p.Bytes, p.subtreeBytes(head))
}
