//go:build !long

package messages

const (
	failedCalls     = 3000
	pendingMessages = 2000
)
