package main

import (
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/mica-mpi/mica/mpi"
)

// progress is rank 0's bar, if it has a terminal. It is drawn between cases
// only, and its errors are ignored: it is no reason to lose a run.
type progress struct {
	bar   *progressbar.ProgressBar
	begun int
}

func newProgress(world *mpi.Comm, steps int) *progress {
	if world.Rank() != 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return &progress{}
	}
	return &progress{bar: progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20))}
}

func (p *progress) begin(step string) {
	if p.bar != nil {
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
