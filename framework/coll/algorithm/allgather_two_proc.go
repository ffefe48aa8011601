package algorithm

// AllgatherTwoProc has two ranks swap their blocks. It also serves Allgatherv.
//
//	Needs: two ranks.
//	Cost:  α + bβ.
var AllgatherTwoProc = &Algorithm{name: "AllgatherTwoProc", needs: twoRanks, build: allgatherDirect}
