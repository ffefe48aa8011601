//go:build linux && !long

package jobs

const (
	kills          = 24
	soakJobs       = 3
	everyPairRanks = 300
	floodMessages  = 100_000
	blockBytes     = 512 << 10
)
