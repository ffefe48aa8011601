//go:build long

package han_test

var (
	conformancePlacements = []string{"AAB", "ABB", "AABB", "ABAB", "AABBB", "ABCAB", "AAABBBCCC", "ABCABCABC", "ABBBBBBBBBC", "CADEBAFGCAHBDAIJE"}
	nodeCounts            = []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}
	bytesPlacements       = []string{"AAABBBCCCDDD", "ABCDABCDABCD", "ABBBBBC", "CABDEAACEB"}
)
