//go:build long

package tuned_test

var (
	defaultRanks []int // every size that colltest tries
	forcedRanks  = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17}
)
