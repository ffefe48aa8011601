//go:build linux && !long

package jobs

const (
	kills         = 24
	floodMessages = 100_000
	blockBytes    = 512 << 10
)
