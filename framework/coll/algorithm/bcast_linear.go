package algorithm

import "github.com/mica-mpi/mica/framework/coll/tree"

// BcastLinear has the root send the buffer to every other rank.
//
//	Cost: α + (p-1)nβ.
var BcastLinear = &Algorithm{
	name:  "BcastLinear",
	build: func(p *plan) { p.broadcast(tree.Linear(p.Rank, p.Size, p.Root), output(p.Bytes)) },
}
