package algorithm

// AlltoallLinear starts all sends and receives at once. It also serves
// Alltoallv and Alltoallw.
//
//	Cost: α + (p-1)bβ. In place, scratch is half the blocks.
var AlltoallLinear = &Algorithm{name: "AlltoallLinear", build: exchangeAll}
