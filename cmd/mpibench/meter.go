package main

import (
	"runtime"
	"slices"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// A method says how figures are taken. The C twin, bench/twin, has the same constants.
type method struct {
	batchTime time.Duration
	batches   int
	idleTime  time.Duration // how long a rank is left blocked
	sleepTime time.Duration // how long a rank neglects its Iallreduce
	validate  bool
}

var standardMethod = method{batchTime: 15 * time.Millisecond, batches: 7, idleTime: 2 * time.Second, sleepTime: 500 * time.Millisecond}

// minWarmUpCalls is raised to the number of ranks, so that each has been the root.
const minWarmUpCalls = 2

// A meter takes figures on one rank. Every rank gets the same ones.
type meter struct {
	method
	world          *mpi.Comm // keeps the ranks in step, and carries their figures
	ranksInProcess int
}

// A reading is a figure for one call, and the number of calls in a sample.
type reading struct {
	value float64
	calls int
}

func (m *meter) measure(c benchCase) (result, error) {
	r, err := m.read(c, m.world)
	measured := result{Benchmark: c.name, Bytes: c.bytes, Calls: r.calls, Value: r.value, Unit: c.unit}
	if c.slot != "" {
		measured.Component = m.world.Provider(c.slot)
	}
	measured.Transport = m.world.Transport(min(1, m.world.Size()-1))
	return measured, err
}

// read warms a case up on comm, gauges it, and checks what the gauged calls left.
func (m *meter) read(c benchCase, comm *mpi.Comm) (reading, error) {
	w, err := c.open(comm, c.bytes/elementBytes)
	if err != nil {
		return reading{}, err
	}
	if err := m.warmUp(w); err != nil {
		return reading{}, err
	}
	w.fill()
	runtime.GC() // or the last case's buffers are collected on this one's time
	r, err := c.gauge(m, w)
	if err != nil {
		return reading{}, err
	}
	if err := w.check(); err != nil {
		return reading{}, err
	}
	return r, w.close()
}

func (m *meter) warmUp(w workload) error {
	calls := max(minWarmUpCalls, m.world.Size())
	if !m.validate {
		w.fill()
		return w.run(calls)
	}
	for range 2 * calls {
		w.fill()
		if err := w.run(1); err != nil {
			return err
		}
		if err := w.check(); err != nil {
			return err
		}
	}
	return nil
}

// time returns the microseconds of a call in the median batch.
func (m *meter) time(w workload) (reading, error) {
	calls, err := m.growBatch(w)
	if err != nil {
		return reading{}, err
	}
	seconds, err := medianOf(m.batches, func() (float64, error) { return m.timeBatch(w, calls) })
	calls *= messagesPerCall(w)
	return reading{1e6 * seconds / float64(calls), calls}, err
}

// growBatch doubles a batch until it lasts long enough twice running: once may
// be a rank that lost its core.
func (m *meter) growBatch(w workload) (calls int, err error) {
	calls = 1
	for longEnough := 0; longEnough < 2; {
		seconds, err := m.timeBatch(w, calls)
		if err != nil {
			return 0, err
		}
		if longEnough++; seconds < m.batchTime.Seconds() {
			calls, longEnough = 2*calls, 0
		}
	}
	return calls, nil
}

// timeBatch returns the slowest rank's seconds.
func (m *meter) timeBatch(w workload, calls int) (float64, error) {
	if err := m.world.Barrier(); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := w.run(calls); err != nil {
		return 0, err
	}
	return m.greatest(time.Since(start).Seconds())
}

// allocations returns the heap allocations of a call on the rank that makes most.
// Goroutine ranks share a heap, so theirs is a mean.
func (m *meter) allocations(w workload) (reading, error) {
	calls, err := m.growBatch(w)
	if err != nil {
		return reading{}, err
	}
	var before, after runtime.MemStats
	count, err := medianOf(m.batches, func() (float64, error) {
		runtime.ReadMemStats(&before)
		if err := w.run(calls); err != nil {
			return 0, err
		}
		runtime.ReadMemStats(&after)
		return m.greatest(float64(after.Mallocs - before.Mallocs))
	})
	calls *= messagesPerCall(w)
	return reading{count / float64(calls*m.ranksInProcess), calls}, err
}

func (m *meter) greatest(value float64) (float64, error) {
	return mpi.AllreduceValue(m.world, value, mpi.Max)
}

func medianOf(n int, sample func() (float64, error)) (_ float64, err error) {
	samples := make([]float64, n)
	for i := range samples {
		if samples[i], err = sample(); err != nil {
			return 0, err
		}
	}
	return median(samples), nil
}

// median is the upper one of an even number of samples.
func median(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
