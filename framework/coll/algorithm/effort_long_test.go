//go:build long

package algorithm_test

// The quadratic algorithms take minutes and gigabytes at 4,096 ranks.
var (
	repetitions         = 10
	largeSizes          = []int{1000, 2049, 4093, 4095, 4096}
	largeQuadraticSizes = []int{255, 512, 4096}
)
