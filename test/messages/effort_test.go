//go:build !long

package messages

const (
	failedCalls     = 5000
	pendingMessages = 2000
)
