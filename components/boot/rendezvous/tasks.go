package rendezvous

import (
	"context"
	"sync"
	"time"
)

// tasks are a job's goroutines. They end, and close their sockets, when ctx does.
type tasks struct {
	sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc
}

func newTasks() *tasks {
	t := new(tasks)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

func (t *tasks) stop() {
	t.cancel()
	t.Wait()
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// pauseToRetry sleeps longer the longer ago the first try was.
func pauseToRetry(ctx context.Context, firstTry time.Time) bool {
	return sleep(ctx, min(max(time.Since(firstTry)/4, 5*time.Millisecond), time.Second))
}

// signal wakes the one goroutine that waits on it, now or next.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
