//go:build !long

package algorithm_test

// How hard the tests try. The build tag long raises all three.
var (
	repetitions         = 1
	largeSizes          = []int{500}
	largeQuadraticSizes []int
)
