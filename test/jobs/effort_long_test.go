//go:build linux && long

package jobs

const (
	kills          = 200
	soakJobs       = 334
	everyPairRanks = 1000
	floodMessages  = 2_000_000
	blockBytes     = 8 << 20
)
