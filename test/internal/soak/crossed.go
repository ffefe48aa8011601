package soak

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// cores is the CPU that a crossed job keeps to, by sleeping between the rounds of a stage.
const cores = 0.35

// features check their own results. Each can be run again after a failure.
var features = []struct {
	name string
	run  func(*crossedRank, *trial, *rand.Rand) error
}{
	{"collectives", (*crossedRank).collectives},
	{"NewWindow", (*crossedRank).exposedWindow},
	{"AllocWindow", (*crossedRank).allocatedWindow},
	{"a window on one node", (*crossedRank).nodeWindow},
	{"a kept window", (*crossedRank).keptWindow},
	{"a file", (*crossedRank).file},
	{"a checkpoint", (*crossedRank).checkpoint},
}

// Summary is what each survivor of a crossed job reports at its end.
type Summary struct {
	Members []int // world ranks
	// Retries counts the rounds' failed attempts, and Saves the rounds that saved a checkpoint.
	Rounds, Retries, Saves int
}

type crossedRank struct {
	Crossed
	Summary
	world, current *mpi.Comm
	kept           *mpi.Window[int64]
	keptOn         *mpi.Comm
	saving         int // the checkpoint's generation that this rank last tried to save
	start          time.Time
	cpu            time.Duration // as of the last round
}

// Run is one rank's body. It writes "running" to out, then its [Usage] before each stage
// if it is to survive, and at last its [Summary].
func (p Crossed) Run(world *mpi.Comm, out io.Writer) error {
	// No later connection is then taken for a leak.
	if err := connectAll(world); err != nil {
		return err
	}
	fmt.Fprintln(out, "running")
	r := &crossedRank{Crossed: p, world: world, current: world, start: time.Now(), cpu: cpuTime()}
	for stage := range Stages {
		if slices.Contains(p.Survivors(), world.Rank()) {
			if err := ReportUsage(out); err != nil {
				return err
			}
		}
		if err := r.runStage(stage); err != nil {
			return err
		}
	}
	r.Members = members(r.current)
	return cmp.Or(r.freeKept(), report(out, r.Summary))
}

func (r *crossedRank) runStage(stage int) error {
	end := r.Duration * time.Duration(stage+1) / Stages
	for n, next := 0, time.Duration(0); n == 0 || next < end; n++ {
		round, lent := r.round(stage, n), new(buffers)
		var err error
		if next, err = r.play(round, lent); err == nil {
			time.Sleep(min(next, end) - time.Since(r.start))
			err = lent.checkUntouched()
		}
		if err != nil {
			return fmt.Errorf("seed %d, stage %d, round %d, %s of %d: %w", r.Seed, stage, n, features[round.feature].name, round.count, err)
		}
	}
	return nil
}

// play runs a round until it has succeeded on all survivors. It returns when the next is due.
func (r *crossedRank) play(round round, lent *buffers) (due time.Duration, err error) {
	r.arm(round.kills)
	recovering := sync.OnceFunc(func() { r.arm(round.killsInRecovery) })
	defer recovering()
	began, attempts := time.Since(r.start), 0
	next, err := mpi.Survive(r.current, func(c *mpi.Comm) error {
		defer lent.reclaim()
		attempts++
		for _, revocation := range round.revocations {
			if attempts == 1 && revocation.rank == r.world.Rank() {
				defer revokeAfter(revocation.delay, c)()
			}
		}
		t := &trial{c, members(c), round.count, round.root % c.Size(), lent}
		err := features[round.feature].run(r, t, rand.New(rand.NewPCG(round.seed, 0)))
		if err == nil {
			due, err = r.agreeOnNext(c, began)
		} else if errors.Is(err, errWrongResult) {
			return errors.New(err.Error()) // even beside a death, it ends Survive
		}
		if err != nil {
			recovering()
		}
		return err
	})
	if err == nil && next != r.current && r.current != r.world {
		err = r.current.Free()
	}
	r.current, r.Rounds, r.Retries, r.Saves = next, r.Rounds+1, r.Retries+attempts-1, r.saving
	return due, err
}

// agreeOnNext returns the time, from the job's start, at which the CPU used since the last round is paid for.
func (r *crossedRank) agreeOnNext(c *mpi.Comm, began time.Duration) (time.Duration, error) {
	before := r.cpu
	r.cpu = cpuTime()
	sums := []int64{int64(began), int64(time.Since(r.start)), int64(r.cpu - before)}
	err := c.Allreduce(mpi.InPlace, mpi.Slice(sums), mpi.Sum)
	size := int64(c.Size())
	return time.Duration(max(sums[0]/size+int64(float64(sums[2])/cores), sums[1]/size)), err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r *crossedRank) arm(kills []fault) {
	for _, kill := range kills {
		if kill.rank == r.world.Rank() {
			time.AfterFunc(kill.delay, r.world.Crash)
		}
	}
}

// revokeAfter returns the function that waits until c has been revoked.
func revokeAfter(delay time.Duration, c *mpi.Comm) (wait func()) {
	done := make(chan struct{})
	time.AfterFunc(delay, func() {
		_ = c.Revoke() // it fails only without mpi_ft_enable, as Survive then has
		close(done)
	})
	return func() { <-done }
}

// revokeOn keeps the ranks of c from waiting for this one, if it is leaving with an error. Do
// not join a later error to that: if it matches ErrRevoked, Survive would run the step again.
func revokeOn(err error, c *mpi.Comm) error {
	if err != nil {
		return cmp.Or(err, c.Revoke())
	}
	return nil
}

func connectAll(c *mpi.Comm) error {
	var requests []*mpi.Request
	for peer := range c.Size() {
		requests = append(requests, c.Irecv(mpi.Buffer{}, peer, 0), c.Isend(mpi.Buffer{}, peer, 0))
	}
	return errors.Join(mpi.WaitAll(requests...), c.Barrier())
}

func (r *crossedRank) collectives(t *trial, random *rand.Rand) error {
	if provider := t.c.Provider("allreduce"); provider != "han" {
		return fmt.Errorf("%s serves Allreduce, not han", provider)
	}
	for _, i := range random.Perm(len(calls))[:3] {
		if err := calls[i].run(t); err != nil {
			return fmt.Errorf("%s: %w", calls[i].name, err)
		}
	}
	return nil
}
