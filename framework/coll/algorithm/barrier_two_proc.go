package algorithm

// BarrierTwoProc has two ranks signal each other.
//
//	Needs: two ranks.
//	Cost:  α.
var BarrierTwoProc = &Algorithm{name: "BarrierTwoProc", needs: twoRanks, build: barrierBruck}
