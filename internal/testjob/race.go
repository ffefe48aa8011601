//go:build race

package testjob

// Race reports whether the race detector is on, which makes ranks slow and large.
const Race = true
