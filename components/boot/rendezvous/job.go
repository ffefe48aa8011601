package rendezvous

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"
)

// maxPutBytes bounds the keys and values that a rank puts between two barriers.
const maxPutBytes = 4 << 20

// job is one rank's boot.Job. A barrier brings every rank's values, so Get needs no
// other rank.
type job struct {
	*settings
	tasks *tasks
	mesh  *mesh
	// arrived is raised for a step or a loss.
	arrived signal
	// lost is raised for the goroutine of Supervise.
	lost   signal
	ending sync.Once

	inBarrier sync.Mutex
	// Put and Barrier alone use these.
	unsent []byte
	steps  int

	mu       sync.Mutex
	values   map[string][]byte
	received map[step][]byte // and not yet used
	losses   []loss
	// firstLoss is the first loss that this rank knew of, in words.
	firstLoss string
}

func newJob(s *settings) *job {
	j := &job{
		settings: s, tasks: newTasks(), arrived: newSignal(), lost: newSignal(),
		values: map[string][]byte{}, received: map[step][]byte{},
	}
	j.mesh = &mesh{
		settings: s, tasks: j.tasks, onStep: j.noteStep, onLoss: j.noteLoss, onAbort: j.noteAbort,
		changed: newSignal(), links: map[*link]struct{}{}, dialed: map[int]*link{}, gone: map[int]peerState{},
	}
	return j
}

func (j *job) Rank() int { return j.rank }
func (j *job) Size() int { return j.size }

func (j *job) Put(key string, value []byte) error {
	const lengthBytes = 8
	if bytes := len(j.unsent) + lengthBytes + len(key) + len(value); bytes > maxPutBytes {
		return fmt.Errorf("rank %d publishes %d bytes at once, and the rendezvous carries %d", j.rank, bytes, maxPutBytes)
	}
	j.unsent = appendPair(j.unsent, key, value)
	return nil
}

// Get lets a Barrier finish before it calls a key missing. A peer that has left the
// barrier may already have sent a message, which makes a transport look that peer up.
func (j *job) Get(key string) ([]byte, bool, error) {
	value, found := j.lookUp(key)
	if !found {
		j.inBarrier.Lock()
		defer j.inBarrier.Unlock()
		value, found = j.lookUp(key)
	}
	return value, found, nil
}

func (j *job) lookUp(key string) (value []byte, found bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	value, found = j.values[key]
	return value, found
}

func (j *job) Barrier(timeout time.Duration) error {
	j.inBarrier.Lock()
	defer j.inBarrier.Unlock()
	ctx, cancel := withTimeout(j.tasks.ctx, timeout)
	defer cancel()
	values, err := j.gather(ctx, j.unsent)
	j.unsent = nil
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.Copy(j.values, values)
	return err
}

// step is something that a rank waits for from a peer.
type step struct{ number, from int }

// linkedStep is the peer's answer to a new link. The halves of barriers follow.
const linkedStep = 0

// awaitLinks makes sure that no call is still under way when the job ends.
func (j *job) awaitLinks(ctx context.Context) error {
	for distance := range distances(j.size) {
		if _, err := j.await(ctx, step{linkedStep, (j.rank + distance) % j.size}); err != nil {
			return err
		}
	}
	return nil
}

// gather returns every rank's pairs. They are collected up a tree and handed down
// another, in 2(p-1) messages, of which no rank sends more than O(log p). The first
// tree is the mirror image of the second, so that a rank sends only on links that it dialed.
func (j *job) gather(ctx context.Context, pairs []byte) (map[string][]byte, error) {
	up, down := j.steps+1, j.steps+2
	j.steps = down
	mirror := func(rank int) int { return (j.size - rank) % j.size }
	for _, child := range children(mirror(j.rank), j.size) {
		received, err := j.await(ctx, step{up, mirror(child)})
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, received...)
	}
	if j.rank != 0 {
		j.mesh.sendStep(mirror(parent(mirror(j.rank), j.size)), up, pairs)
		var err error
		if pairs, err = j.await(ctx, step{down, parent(j.rank, j.size)}); err != nil {
			return nil, err
		}
	}
	for _, child := range children(j.rank, j.size) {
		j.mesh.sendStep(child, down, pairs)
	}
	return parsePairs(pairs)
}

func (j *job) noteStep(s step, payload []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.received[s] = payload
	j.arrived.raise()
}

// await fails once any rank is lost, or ctx ends.
func (j *job) await(ctx context.Context, s step) ([]byte, error) {
	for {
		j.mu.Lock()
		payload, ok := j.received[s]
		delete(j.received, s)
		losses := j.losses
		j.mu.Unlock()
		if ok {
			return payload, nil
		}
		if len(losses) > 0 {
			return nil, losses[0]
		}
		select {
		case <-j.arrived:
		case <-ctx.Done():
			return nil, fmt.Errorf("not all %d ranks arrived within mpi_startup_timeout: rank %d has no word from rank %d, which may be waiting for another",
				j.size, j.rank, s.from)
		}
	}
}
