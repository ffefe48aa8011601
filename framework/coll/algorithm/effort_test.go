//go:build !long

package algorithm_test

// How hard the tests try. The build tag long raises these.
var (
	repetitions = 1
	largeSizes  = []int{500}
)

func largeQuadraticSizes() []int { return nil }
