//go:build linux && long

package jobs

const (
	kills         = 200
	floodMessages = 2_000_000
)
