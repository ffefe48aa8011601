//go:build linux && !long

package jobs

const (
	kills         = 24
	floodMessages = 200_000
)
