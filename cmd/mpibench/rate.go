package main

import (
	"errors"
	"strconv"
	"sync"

	"github.com/mica-mpi/mica/mpi"
)

const ratePrefix = "rate_"

var rateGoroutines = []int{1, 8, 64}

func rateBenchmark(goroutines int) *benchmark {
	b := *streamBenchmark
	b.name, b.sizes = ratePrefix+strconv.Itoa(goroutines), "8"
	b.blocks = func(int) int { return goroutines * window }
	b.open = func(comm *mpi.Comm, count int) (workload, error) {
		var all streams
		for range goroutines {
			// A communicator each is what lets threads of a C library match side by side.
			own, err := comm.Dup()
			if err != nil {
				return nil, err
			}
			all = append(all, newStream(own, count))
		}
		return all, nil
	}
	return &b
}

// streams run at once, each in a goroutine.
type streams []*stream

func (all streams) messagesPerCall() int { return len(all) * window }

func (all streams) fill() {
	for _, s := range all {
		s.fill()
	}
}

func (all streams) run(n int) error {
	failures := make([]error, len(all))
	var running sync.WaitGroup
	for i, s := range all {
		running.Go(func() { failures[i] = s.run(n) })
	}
	running.Wait()
	return errors.Join(failures...)
}

func (all streams) check() error {
	for _, s := range all {
		if err := s.check(); err != nil {
			return err
		}
	}
	return nil
}

func (all streams) close() (err error) {
	for _, s := range all {
		err = errors.Join(err, s.comm.Free())
	}
	return err
}
