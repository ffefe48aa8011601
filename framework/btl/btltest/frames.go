package btltest

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework/btl"
)

// frameCases drive a btl directly, with no matching layer to mask or garble its
// faults. Only the engines' background goroutines poll, so every case also needs
// the btl to end their sleep.
var frameCases = []struct {
	name string
	run  func(*testJob) error
}{
	{"Sizes", sizes},
	{"Order", order},
	{"AllPairsAtOnce", allPairsAtOnce},
	{"SendFromDeliver", sendFromDeliver},
	{"WakesReceiver", wakesReceiver},
	{"BackPressure", backPressure},
	{"Memory", memory},
}

// edgeLengths returns the lengths up to limit that are small, or beside a power
// of two or one of edges.
func edgeLengths(limit int, edges ...int) []int {
	var lengths []int
	for length := range 130 {
		lengths = append(lengths, length)
	}
	for power := 256; power <= limit; power *= 2 {
		edges = append(edges, power)
	}
	for _, edge := range edges {
		lengths = append(lengths, edge-1, edge, edge+1)
	}
	return slices.DeleteFunc(lengths, func(length int) bool { return length < 0 || length > limit })
}

// mixedLengths returns n lengths: mostly short, and a few up to limit.
func mixedLengths(n, limit int) []int {
	lengths := make([]int, n)
	for i := range lengths {
		if lengths[i] = i * 7 % 101; i%50 == 49 {
			lengths[i] = i * 7919 % (limit + 1)
		}
	}
	return lengths
}

func sizes(j *testJob) error {
	from, to := j.pair()
	return j.runStreams(j.plan(from, to, edgeLengths(j.maxPayload(), j.maxPayload(), from.module.EagerLimit)))
}

func order(j *testJob) error {
	from, to := j.pair()
	return j.runStreams(j.plan(from, to, mixedLengths(10_000, min(j.maxPayload(), 32<<10))))
}

// allPairsAtOnce also has both ends of each pair make first contact together.
func allPairsAtOnce(j *testJob) error {
	var streams []*stream
	for _, pair := range j.pairs {
		streams = append(streams, j.plan(pair[0], pair[1], mixedLengths(200, min(j.maxPayload(), 128<<10))))
	}
	return j.runStreams(streams...)
}

func sendFromDeliver(j *testJob) error {
	from, to := j.pair()
	lengths := mixedLengths(100, btl.MinPayload)
	there := j.plan(from, to, lengths)
	back := there
	if from != to {
		back = j.plan(to, from, lengths)
	}
	there.reply, back.reply = back, there
	there.allow(1)
	return j.await("each frame is answered", func() bool {
		return int(there.arrived.Load()) == len(lengths) && int(back.arrived.Load()) == len(lengths)
	})
}

func wakesReceiver(j *testJob) error {
	from, to := j.pair()
	s := j.plan(from, to, []int{0, 8, j.maxPayload(), 8, 8})
	for range s.lengths {
		if err := j.await("the idle ranks sleep, which needs Poll to report no work", func() bool { return from.asleep.Load() && to.asleep.Load() }); err != nil {
			return err
		}
		s.allow(1)
		if err := j.await("a frame wakes its receiver", j.drained); err != nil {
			return err
		}
	}
	return nil
}

func backPressure(j *testJob) error {
	// More than a socket or a ring holds, in long frames and then in short ones.
	const floodBytes, floodFrames = 12 << 20, 20_000
	from, to := j.pair()
	long := min(j.maxPayload(), floodBytes)
	floods := [][]int{{0}, slices.Repeat([]int{long}, min(floodBytes/long, floodFrames)), slices.Repeat([]int{btl.MinPayload}, floodFrames)}
	s := j.plan(from, to, slices.Concat(floods...))
	for i, flood := range floods {
		if i == 0 || from == to {
			s.allow(len(flood))
		} else if err := floodBusyReceiver(j, s, len(flood)); err != nil {
			return err
		}
		if err := j.await("a refused sender is woken and finishes", j.drained); err != nil {
			return err
		}
	}
	return nil
}

func floodBusyReceiver(j *testJob, s *stream, frames int) error {
	// The receiver is kept busy by a task that holds its engine.
	var busy atomic.Bool
	release := make(chan struct{})
	defer close(release)
	go s.to.engine.Go(func() {
		busy.Store(true)
		<-release
	})
	if err := j.await("the receiver's engine is free", busy.Load); err != nil {
		return err
	}
	if err := j.within("the sender's engine is free", func() error {
		s.from.engine.Do(func() { s.allow(frames) })
		return nil
	}); err != nil {
		return err
	}
	return j.await("the sender sleeps while its receiver is busy, which needs Send not to block", s.from.asleep.Load)
}

func memory(j *testJob) error {
	owner, peer := j.pair()
	if owner.module.Memory == nil || peer.module.Memory == nil {
		return nil
	}
	streams := []*stream{j.plan(owner, peer, []int{0})}
	if owner != peer {
		streams = append(streams, j.plan(peer, owner, []int{0}))
	}
	if err := j.runStreams(streams...); err != nil {
		return err
	}
	for _, size := range []int{1, 4099, 1<<20 + 3} {
		if err := j.within("Memory's methods return", func() error { return getAndPut(owner, peer, size) }); err != nil {
			return fmt.Errorf("with %d bytes exposed: %w", size, err)
		}
	}
	return nil
}

// getAndPut moves the middle of an exposed range. A btl may decline any step.
func getAndPut(owner, peer *rank, size int) error {
	want := noise(size)
	exposed := slices.Clone(want)
	var handle btl.Handle
	if owner.engine.Do(func() { handle = owner.module.Memory.Expose(peer.number, exposed) }); handle == 0 {
		return nil
	}
	defer owner.engine.Do(func() { owner.module.Memory.Withdraw(handle) })

	start, end := size/3, size-size/4
	middle := make([]byte, end-start)
	var declined error
	peer.engine.Do(func() { declined = peer.module.Memory.Get(owner.number, middle, handle, start) })
	if err := compare(middle, want[start:end]); declined == nil && err != nil {
		return fmt.Errorf("after Get at offset %d: %w", start, err)
	}
	for i := range middle {
		want[start+i] = ^want[start+i]
	}
	copy(middle, want[start:end])
	peer.engine.Do(func() { declined = peer.module.Memory.Put(owner.number, handle, start, middle) })
	if err := compare(exposed, want); declined == nil && err != nil {
		return fmt.Errorf("after Put at offset %d: %w", start, err)
	}
	return nil
}
