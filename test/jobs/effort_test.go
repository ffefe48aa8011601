//go:build linux && !long

package jobs

const (
	kills          = 24
	everyPairRanks = 300
	floodMessages  = 100_000
	blockBytes     = 512 << 10
)
