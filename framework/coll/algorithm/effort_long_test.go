//go:build long

package algorithm_test

import "flag"

var (
	repetitions = 10
	largeSizes  = []int{1000, 2049, 4093, 4095, 4096}

	quadraticRanks = flag.Int("quadratic-ranks", 512,
		"most ranks for algorithms of O(p²) steps; at 4096 each takes minutes and gigabytes")
)

func largeQuadraticSizes() []int { return []int{255, *quadraticRanks} }
