package job

import (
	"sync"
	"time"
)

// Goroutines is the launcher of a job whose ranks are goroutines.
type Goroutines struct {
	// SharesNothing makes Shared answer as it does to processes.
	SharesNothing bool

	size int

	mu      sync.Mutex
	values  map[string][]byte
	shared  map[string]any
	arrived int
	release chan struct{}

	failed  chan struct{}
	failure error
}

// NewGoroutines returns the launcher of a job of size ranks.
func NewGoroutines(size int) *Goroutines {
	return &Goroutines{
		size: size, values: map[string][]byte{}, shared: map[string]any{},
		release: make(chan struct{}), failed: make(chan struct{}),
	}
}

// For returns one rank's side of the launcher.
func (g *Goroutines) For(rank int) Launcher { return goroutine{g, rank} }

// Fail makes every barrier, present and future, return err. Call it at most once.
func (g *Goroutines) Fail(err error) {
	g.failure = err
	close(g.failed)
}

type goroutine struct {
	*Goroutines
	rank int
}

func (g goroutine) Rank() int { return g.rank }
func (g goroutine) Size() int { return g.size }

func (goroutine) NoteLost(int)    {}
func (goroutine) Finalize() error { return nil }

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

// Goroutines reports whether all ranks are goroutines of this process.
func (j *Job) Goroutines() bool {
	_, ok := j.launcher.(goroutine)
	return ok
}

// Shared returns the job's one T for key, or nil if its ranks are processes.
func Shared[T any](j *Job, key string) *T {
	g, ok := j.launcher.(goroutine)
	if !ok || g.SharesNothing {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	value, ok := g.shared[key].(*T)
	if !ok {
		value = new(T)
		g.shared[key] = value
	}
	return value
}
