package main

import "slices"

// sizelessAccesses are the one-sided benchmarks that take no size.
var sizelessAccesses = []string{"win_fetch_and_op", "win_fence"}

var windowCases = slices.Concat(
	each([]string{"win_put", "win_get", "win_accumulate"}, 8, 200, 4*kib, 64*kib, mib),
	each(sizelessAccesses),
)
