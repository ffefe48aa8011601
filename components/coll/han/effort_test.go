//go:build !long

package han_test

var (
	conformancePlacements = []string{"AABBB", "ABCAB"}
	nodeCounts            = []int{4, 7}
	bytesPlacements       = []string{"ABBBBC", "ABCDABCD"}
)
