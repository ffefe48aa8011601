package main

import (
	"math"

	"github.com/mica-mpi/mica/mpi"
)

const livePrefix = "live-"

// A program is a workload whose buffers can be used between its calls.
type program interface {
	workload
	// writeInput changes every element of the next call's input.
	writeInput()
	readOutput()
}

// liveBenchmark has every rank write its input before each call, and read its output
// after. No call then finds its data still in a peer's cache.
func liveBenchmark(idle *benchmark) *benchmark {
	b := *idle
	b.name = livePrefix + idle.name
	b.open = func(comm *mpi.Comm, count int) (workload, error) {
		w, err := idle.open(comm, count)
		if err != nil {
			return nil, err
		}
		return live{w.(program)}, nil
	}
	return &b
}

type live struct{ program }

func (l live) messagesPerCall() int { return messagesPerCall(l.program) }

func (l live) run(n int) error {
	for range n {
		l.writeInput()
		if err := l.program.run(1); err != nil {
			return err
		}
		l.readOutput()
	}
	return nil
}

func (b *buffers) writeInput() {
	b.writes++
	increment(b.send)
}

// increment and readOutput take one element a step, as the C twin's do.
func increment(values []float64) {
	for i := range values {
		values[i]++
	}
}

func (b *buffers) readOutput() {
	var bits uint64
	for _, value := range b.recv {
		bits += math.Float64bits(value)
	}
	b.checksum = bits
}

func (c *collective) writeInput() {
	c.buffers.writeInput()
	if c.broadcastsNext() {
		increment(c.recv)
	}
}

func (c *collective) readOutput() {
	if !c.onlyAtRoot || c.rank == c.root {
		c.buffers.readOutput()
	}
}
