package algorithm

// AlltoallTwoProc has two ranks swap a block.
//
//	Needs: two ranks.
//	Cost:  α + bβ. In place, scratch is b.
var AlltoallTwoProc = &Algorithm{name: "AlltoallTwoProc", needs: twoRanks, build: exchangeAll}
