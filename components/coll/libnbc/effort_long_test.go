//go:build long

package libnbc_test

// Nil is every size that colltest tries.
var defaultRanks, forcedRanks []int
