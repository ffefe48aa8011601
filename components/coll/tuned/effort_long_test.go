//go:build long

package tuned_test

// Nil is every size that colltest tries.
var defaultRanks, forcedRanks []int
