package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/mica-mpi/mica/mpi"
)

// forwardingTime lets mpirun put a result on the terminal before the bar returns.
const forwardingTime = 10 * time.Millisecond

// progress is rank 0's bar, if it has a terminal. It is drawn between cases
// only, and its errors are ignored: it is no reason to lose a run.
type progress struct {
	bar   *progressbar.ProgressBar
	begun int
}

func newProgress(world *mpi.Comm, steps int) *progress {
	screen := os.Stderr
	if os.Getenv("OMPI_COMM_WORLD_RANK") != "" {
		// mpirun gives a rank pipes to write to, but its own standard input.
		screen = os.Stdin
	}
	if world.Rank() != 0 || !term.IsTerminal(int(screen.Fd())) {
		return &progress{}
	}
	return &progress{bar: progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(screen), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20))}
}

func (p *progress) begin(step string) {
	if p.bar != nil {
		time.Sleep(forwardingTime)
		p.bar.Describe(step)
		_ = p.bar.Set(p.begun)
	}
	p.begun++
}

func (p *progress) hide() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
