package main

import (
	"fmt"

	"github.com/mica-mpi/mica/mpi"
)

// A workload is one rank's part in a case. All ranks make the same calls on it.
type workload interface {
	// fill gives the inputs values that they have not had, and spoils the outputs.
	fill()
	// run makes the measured call n times.
	run(n int) error
	// check compares the outputs with what the calls since fill must have left.
	check() error
	close() error
}

// messagesPerCall is the number that a workload's figures are divided by: 1, unless it says otherwise.
func messagesPerCall(w workload) int {
	if several, says := w.(interface{ messagesPerCall() int }); says {
		return several.messagesPerCall()
	}
	return 1
}

// An opener makes a workload whose blocks hold count elements.
type opener func(comm *mpi.Comm, count int) (workload, error)

// invalid is no value that a correct call delivers.
const invalid = -1

// buffers are a rank's input and output.
type buffers struct {
	rank       int
	send, recv []float64
	generation int
	writes     int    // how often a live benchmark has added 1 to the input
	checksum   uint64 // keeps its reads from being compiled away
}

func newBuffers(comm *mpi.Comm, sendCount, recvCount int) buffers {
	return buffers{rank: comm.Rank(), send: wholePages(sendCount), recv: wholePages(recvCount)}
}

// wholePages keeps a buffer off the cache lines of any other, and aligns it as
// the C twin does.
func wholePages(count int) []float64 {
	const pageElements = 8192 / elementBytes
	return make([]float64, count, (count/pageElements+1)*pageElements)
}

// input is element i of a rank's send buffer: a small integer, so that sums are
// exact in any order. The prime period keeps a misplaced segment from matching.
func (b *buffers) input(rank, i int) float64 {
	const period = 1_000_003
	return float64((i+7919*rank+104729*b.generation)%period + b.writes)
}

// sum adds up element i of the ranks below end.
func (b *buffers) sum(end, i int) (total float64) {
	for rank := range end {
		total += b.input(rank, i)
	}
	return total
}

func (b *buffers) fill() {
	b.generation, b.writes = b.generation+1, 0
	for i := range b.send {
		b.send[i] = b.input(b.rank, i)
	}
	for i := range b.recv {
		b.recv[i] = invalid
	}
}

func (b *buffers) expect(want func(i int) float64) error {
	for i, got := range b.recv {
		if got != want(i) {
			return fmt.Errorf("wrong result on rank %d: element %d is %v, not %v", b.rank, i, got, want(i))
		}
	}
	return nil
}
