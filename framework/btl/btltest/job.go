package btltest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/job"
)

// jobRanks is enough to give each rank more than a few peers.
const jobRanks = 5

// testJob is a few instances of one btl, each with a progress engine.
type testJob struct {
	*subject
	ranks    [jobRanks]*rank
	pairs    [][2]*rank // that the btl reaches; those of two different ranks come first
	noise    []byte
	streams  atomic.Pointer[[]*stream]
	first    atomic.Pointer[error]
	stopping atomic.Bool
}

// inJob runs f on a fresh job.
func (s *subject) inJob(f func(*testJob) error) error {
	j := &testJob{subject: s}
	j.streams.Store(new([]*stream))
	err := s.within("Init and Reaches return", j.start)
	if errors.Is(err, errStuck) {
		return err
	}
	if err == nil {
		err = f(j)
	}
	j.stopping.Store(true)
	stopErr := s.within("the btl's calls, and then Close, return", j.stop)
	return errors.Join(cmp.Or(j.firstFault(), err), stopErr)
}

func (j *testJob) start() error {
	launcher := job.NewGoroutines(jobRanks)
	var starting sync.WaitGroup
	var failOnce sync.Once
	for number := range j.ranks {
		r := newRank(j, number)
		j.ranks[number] = r
		starting.Go(func() {
			if err := r.start(launcher); err != nil {
				j.fault("starting rank %d: %w", number, err)
				failOnce.Do(func() { launcher.Fail(err) })
			}
		})
	}
	if starting.Wait(); j.firstFault() != nil {
		return j.firstFault()
	}
	j.noise = noise(j.maxPayload() + noiseShifts)
	return j.findPairs()
}

func (j *testJob) findPairs() error {
	for distance := 1; distance <= jobRanks; distance++ {
		for _, from := range j.ranks {
			to := j.ranks[(from.number+distance)%jobRanks]
			there, back := from.reaches(to), to.reaches(from)
			if there != back {
				return fmt.Errorf("ranks %d and %d differ on whether the btl reaches between them", from.number, to.number)
			}
			if there {
				j.pairs = append(j.pairs, [2]*rank{from, to})
			}
		}
	}
	if len(j.pairs) == 0 {
		return errors.New("the btl reaches no rank in a job of goroutines")
	}
	return nil
}

func (j *testJob) stop() error {
	for _, r := range j.ranks {
		r.engine.Stop()
	}
	var err error
	for _, r := range j.ranks {
		err = errors.Join(err, r.close())
	}
	return err
}

func (j *testJob) pair() (from, to *rank) { return j.pairs[0][0], j.pairs[0][1] }

// maxPayload is the btl's, up to a size that a test can afford.
func (j *testJob) maxPayload() int {
	return max(min(j.ranks[0].module.MaxPayload, 8<<20), btl.MinPayload)
}

// fault notes a breach of the contract. The first is reported, since the rest
// usually follow from it.
func (j *testJob) fault(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	j.first.CompareAndSwap(nil, &err)
}

func (j *testJob) firstFault() error {
	if err := j.first.Load(); err != nil {
		return *err
	}
	return nil
}

// plan returns a stream with no frame allowed yet. A pair gets at most one.
func (j *testJob) plan(from, to *rank, lengths []int) *stream {
	s := &stream{from: from, to: to, lengths: lengths, noise: j.noise}
	streams := append(slices.Clone(*j.streams.Load()), s)
	j.streams.Store(&streams)
	return s
}

func (j *testJob) runStreams(streams ...*stream) error {
	for _, s := range streams {
		s.allow(len(s.lengths))
	}
	return j.await("every frame arrives", j.drained)
}

func (j *testJob) drained() bool {
	return !slices.ContainsFunc(*j.streams.Load(), func(s *stream) bool { return s.arrived.Load() < s.allowed.Load() })
}

// await waits for done, for as long as there is no fault and frames keep moving.
func (j *testJob) await(what string, done func() bool) error {
	state, since := "", time.Now()
	for j.firstFault() == nil && !done() {
		time.Sleep(200 * time.Microsecond)
		if now := j.outstanding(); now != state {
			state, since = now, time.Now()
		} else if time.Since(since) > j.timeoutFor(what) {
			return fmt.Errorf("%w waiting until %s%s", errStuck, what, state)
		}
	}
	return j.firstFault()
}

func (j *testJob) outstanding() string {
	var lines strings.Builder
	for _, s := range *j.streams.Load() {
		if s.arrived.Load() < s.allowed.Load() {
			fmt.Fprintf(&lines, "\n%v: of %d frames, Send took %d and %d arrived", s, s.allowed.Load(), s.sent.Load(), s.arrived.Load())
		}
	}
	return lines.String()
}
