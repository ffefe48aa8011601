package algorithm

// AlltoallLinearSync keeps MaxRequests sends and as many receives in flight,
// starting another as an earlier one completes. It also serves Alltoallv and
// Alltoallw.
//
//	Cost: α + (p-1)bβ, and the waits for the window. In place, scratch is half
//	      the blocks.
var AlltoallLinearSync = &Algorithm{name: "AlltoallLinearSync", uses: MaxRequests, build: exchangeAll}
