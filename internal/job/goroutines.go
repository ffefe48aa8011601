package job

import (
	"sync"
	"time"
)

// Goroutines stands in for the launcher in a job whose ranks are goroutines.
type Goroutines struct {
	Process

	size int

	mu      sync.Mutex
	values  map[string][]byte
	arrived int
	release chan struct{}

	failed  chan struct{}
	failure error
}

// NewGoroutines returns the launcher of a job of size ranks.
func NewGoroutines(size int) *Goroutines {
	return &Goroutines{size: size, values: map[string][]byte{}, release: make(chan struct{}), failed: make(chan struct{})}
}

// Fail makes every barrier, present and future, return err. Call it at most once.
func (g *Goroutines) Fail(err error) {
	g.failure = err
	close(g.failed)
}

// For returns one rank's side of the launcher.
func (g *Goroutines) For(rank int) Launcher { return goroutine{g, rank} }

type goroutine struct {
	*Goroutines
	rank int
}

func (g goroutine) Rank() int { return g.rank }
func (g goroutine) Size() int { return g.size }

func (g goroutine) Put(key string, value []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.values[key] = value
	return nil
}

func (g goroutine) Get(key string) ([]byte, bool, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	value, found := g.values[key]
	return value, found, nil
}

// Barrier needs no timeout, since a goroutine cannot die unnoticed.
func (g goroutine) Barrier(time.Duration) error {
	g.mu.Lock()
	release := g.release
	if g.arrived++; g.arrived == g.size {
		close(release)
		g.arrived, g.release = 0, make(chan struct{})
	}
	g.mu.Unlock()
	select {
	case <-release:
		return nil
	case <-g.failed:
		return g.failure
	}
}
