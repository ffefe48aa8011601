package main

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

const overlapSamples = 3

// waitingBenchmarks measure what happens while one rank sleeps.
func waitingBenchmarks() []*benchmark {
	recv := *pingpongBenchmark
	recv.name, recv.unit, recv.gauge, recv.sizes = "idle-recv", percentOfCore, (*meter).idleShare, "8"

	barrier := collectiveBenchmark(coll.Barrier, coll.Blocking)
	barrier.name, barrier.unit, barrier.gauge, barrier.minRanks = "idle-barrier", percentOfCore, (*meter).idleShare, 2

	overlap := collectiveBenchmark(coll.Allreduce, coll.Nonblocking)
	overlap.name, overlap.gauge, overlap.minRanks, overlap.sizes = "overlap", (*meter).overlap, 2, "4m"
	return []*benchmark{&recv, barrier, overlap}
}

// idleShare returns the percentage of a core that the busiest process uses while
// rank 0 is late for a call.
func (m *meter) idleShare(w workload) (reading, error) {
	if err := m.world.Barrier(); err != nil {
		return reading{}, err
	}
	before, err := processTime()
	if err != nil {
		return reading{}, err
	}
	if m.world.Rank() == 0 {
		time.Sleep(m.idleTime)
	}
	if err := w.run(1); err != nil {
		return reading{}, err
	}
	after, err := processTime()
	if err != nil {
		return reading{}, err
	}
	share, err := m.greatest(100 * float64(after-before) / float64(m.idleTime))
	return reading{share, 1}, err
}

func processTime() (time.Duration, error) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now)
	return time.Duration(now.Nano()), err
}

// overlap returns the microseconds that the other ranks need for a nonblocking
// collective which the last rank starts and then leaves alone.
func (m *meter) overlap(w workload) (reading, error) {
	c := w.(*collective)
	seconds, err := medianOf(overlapSamples, func() (float64, error) {
		if err := m.world.Barrier(); err != nil {
			return 0, err
		}
		start := time.Now()
		return m.finishWithLastIdle(c.start(c), start)
	})
	return reading{1e6 * seconds, 1}, err
}

func (m *meter) finishWithLastIdle(request *mpi.Request, start time.Time) (seconds float64, err error) {
	sleeper := m.world.Rank() == m.world.Size()-1
	if sleeper {
		time.Sleep(m.sleepTime)
	}
	if _, err := request.Wait(); err != nil {
		return 0, err
	}
	if !sleeper {
		seconds = time.Since(start).Seconds()
	}
	return m.greatest(seconds)
}
