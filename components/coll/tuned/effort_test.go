//go:build !long

package tuned_test

var (
	defaultRanks = []int{1, 2, 3, 8, 9}
	forcedRanks  = []int{2, 5, 6}
)
