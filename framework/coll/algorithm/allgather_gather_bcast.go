package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// AllgatherGatherBcast gathers the blocks on rank 0 and broadcasts them in
// segments over a tree of fan-out k, which is TreeFanout. It also serves
// Allgatherv, for which it packs the blocks in scratch of size pb.
//
//	Cost: at most (1 + ⌈logₖ p⌉)α + (kp + 1)bβ for one segment and k > 1; more
//	      segments follow in a pipeline.
var AllgatherGatherBcast = &Algorithm{
	name:  "AllgatherGatherBcast",
	uses:  SegmentBytes | TreeFanout,
	build: allgatherGatherBcast,
}

func allgatherGatherBcast(p *plan) {
	out := p.outputSide()
	at := out.packing()
	packed := output(at(p.Size))
	if !out.regular() {
		packed = p.Scratch(packed.Bytes)
	}
	if p.Rank == 0 {
		for peer := 1; peer < p.Size; peer++ {
			p.Receive(peer, at.part(packed, peer))
		}
		p.Copy(at.part(packed, 0), p.contribution())
	} else {
		p.Send(0, p.contribution())
	}
	p.broadcast(tree.Preorder(p.Rank, p.Size, p.tuning.TreeFanout), packed)
	p.unpack(packed, 0, p.Size)
}
