//go:build long

package messages

const (
	failedCalls     = 50_000
	pendingMessages = 50_000
)
