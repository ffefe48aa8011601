package rendezvous

import (
	"fmt"
	"maps"
	"slices"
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
	step   int

	mu     sync.Mutex
	values map[string][]byte
	steps  map[int][]byte // received, and not yet used
	losses []loss
	// blame is the first loss that this rank knew of, in words.
	blame string
}

func newJob(s *settings) *job {
	j := &job{
		settings: s, tasks: newTasks(), arrived: newSignal(), lost: newSignal(),
		values: map[string][]byte{}, steps: map[int][]byte{},
	}
	j.mesh = &mesh{
		settings: s, tasks: j.tasks, onStep: j.noteStep, onLoss: j.noteLoss, onAbort: j.noteAbort,
		changed: newSignal(), links: map[*link]struct{}{}, dialed: map[int]*link{}, gone: map[int]fate{},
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
	values, err := j.gather(j.unsent, timeout)
	j.unsent = nil
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.Copy(j.values, values)
	return err
}

// gather returns every rank's pairs, by dissemination: for each distance d in turn, a
// rank sends all that it has to rank+d and adds what rank-d had. It so sends and receives
// each value at most twice, in ⌈log₂ p⌉ steps.
func (j *job) gather(pairs []byte, timeout time.Duration) (map[string][]byte, error) {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	for distance := range distances(j.size) {
		j.step++
		j.mesh.sendStep((j.rank+distance)%j.size, j.step, pairs)
		for {
			received, ok, err := j.takeStep()
			if err != nil {
				return nil, err
			}
			if ok {
				pairs = slices.Concat(pairs, received)
				break
			}
			select {
			case <-j.arrived:
			case <-expired:
				return nil, fmt.Errorf("not all %d ranks arrived within %v: rank %d waits for %s", j.size, timeout, j.rank, j.awaited(distance))
			}
		}
	}
	return parsePairs(pairs)
}

// awaited names the ranks whose values the step at that distance would bring.
func (j *job) awaited(distance int) string {
	var ranks []int
	for back := distance; back < min(2*distance, j.size); back++ {
		ranks = append(ranks, (j.rank-back+j.size)%j.size)
	}
	if slices.Sort(ranks); len(ranks) > 1 {
		return "one of " + rankList(ranks)
	}
	return rankList(ranks)
}

func (j *job) noteStep(step int, payload []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.steps[step] = payload
	j.arrived.raise()
}

func (j *job) takeStep() (payload []byte, ok bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if payload, ok = j.steps[j.step]; !ok && len(j.losses) > 0 {
		return nil, false, j.losses[0]
	}
	delete(j.steps, j.step)
	return payload, ok, nil
}
