//go:build !long

package libnbc_test

var (
	defaultRanks = []int{1, 2, 5}
	forcedRanks  = []int{2, 5, 6}
)
