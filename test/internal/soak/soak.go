// Package soak has jobs in which ranks are killed at random moments, and the checks of what
// their survivors print. That of a [Plan] is brief, and runs as goroutines, under mpirun and
// across hosts. A [Crossed] one lasts, and adds windows and files.
package soak

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

// Ranks is the size of the job.
const Ranks = 8

const (
	rounds = 12
	// A kill is timed from the start of a round, or else from one of these.
	atFinalize   = rounds
	atFirstDeath = rounds + 1 // which is to say, in the recovery from it
)

// Plan is the seed of one job.
type Plan uint64

type kill struct {
	moment int
	delay  time.Duration
}

// kills returns those of one to three ranks.
func (p Plan) kills() map[int]kill {
	random, kills := rand.New(rand.NewPCG(uint64(p), 0)), map[int]kill{}
	for i, rank := range random.Perm(Ranks)[:1+random.IntN(3)] {
		k := kill{random.IntN(atFinalize + 1), time.Duration(random.Int64N(int64(time.Microsecond) << random.IntN(13)))}
		if i > 0 && random.IntN(2) == 0 {
			k.moment = atFirstDeath
		}
		kills[rank] = k
	}
	return kills
}

// Dooms reports whether a rank is to die. It may get to its end first.
func (p Plan) Dooms(rank int) bool {
	_, doomed := p.kills()[rank]
	return doomed
}

// Run is one rank's body. It ends by writing a line to out.
func (p Plan) Run(world *mpi.Comm, out io.Writer) error {
	r := &rank{world: world, current: world, random: rand.New(rand.NewPCG(uint64(p), 1))}
	own, doomed := p.kills()[world.Rank()]
	arm := sync.OnceFunc(func() { time.AfterFunc(own.delay, world.Crash) })
	r.reach = func(moment int) {
		if doomed && moment == own.moment {
			arm()
		}
	}
	for round := range rounds {
		r.reach(round)
		if err := r.round(); err != nil {
			return fmt.Errorf("plan %d, round %d: %w", p, round, err)
		}
	}
	if err := r.buffers.checkUntouched(); err != nil {
		return err
	}
	r.reach(atFinalize)
	_, err := fmt.Fprintf(out, "rank %d saw %v\n", world.Rank(), r.history)
	return err
}

type rank struct {
	world, current *mpi.Comm
	random         *rand.Rand // in step on all ranks
	reach          func(moment int)
	buffers        buffers
	history        []string // must be the same on all survivors
}

// round makes one call, and recovers by Survive or by hand.
func (r *rank) round() (err error) {
	call, byHand := calls[r.random.IntN(len(calls))], r.random.IntN(2) == 0
	count, root := []int{1, 300, 5_000, 40_000}[r.random.IntN(4)], r.random.IntN(Ranks)
	step := func(c *mpi.Comm) error {
		defer r.buffers.reclaim()
		err := call.run(&trial{c, members(c), count, root % c.Size(), &r.buffers})
		if err != nil {
			r.reach(atFirstDeath)
			err = fmt.Errorf("%s of %d: %w", call.name, count, err)
		}
		return err
	}
	if byHand && !call.needsRevoke {
		err = r.recoverByHand(step(r.current))
	} else {
		r.current, err = mpi.Survive(r.current, step)
	}
	r.history = append(r.history, fmt.Sprint(members(r.current)))
	return err
}

// recoverByHand revokes nothing, so each rank's call must have ended by itself.
func (r *rank) recoverByHand(outcome error) error {
	flags := ^(1 << r.world.Rank())
	switch {
	case errors.Is(outcome, mpi.ErrProcFailed), errors.Is(outcome, mpi.ErrRevoked):
		flags &^= 1 << Ranks
	case outcome != nil:
		return outcome
	}
	agreed, err := r.current.Agree(flags)
	r.history = append(r.history, fmt.Sprintf("%x:%t", uint16(agreed), err == nil))
	switch {
	case err == nil && agreed&(1<<Ranks) == 0:
		return fmt.Errorf("a call failed, but Agree found no death: %w", outcome)
	case errors.Is(err, mpi.ErrProcFailed):
		r.reach(atFirstDeath)
		r.current, err = r.current.Shrink()
	}
	return err
}

// members returns the world ranks of c's own group.
func members(c *mpi.Comm) []int {
	ranks := make([]int, c.Size())
	for i := range ranks {
		ranks[i] = i
	}
	ranks, _ = c.Group().TranslateRanks(ranks, c.Session().World().Group()) // they are in range
	return ranks
}

var lastLine = regexp.MustCompile(`rank (\d) saw (.*)`)

// Check confirms from a job's output that all survivors finished, with one history.
func (p Plan) Check(output string) error {
	var survivors []int
	var histories []string
	for _, match := range lastLine.FindAllStringSubmatch(output, -1) {
		if rank, _ := strconv.Atoi(match[1]); !p.Dooms(rank) {
			survivors, histories = append(survivors, rank), append(histories, match[2])
		}
	}
	switch {
	case len(survivors) != Ranks-len(p.kills()):
		return fmt.Errorf("plan %d kills %v, but only %v finished:\n%s", p, p.kills(), survivors, output)
	case len(slices.Compact(histories)) != 1:
		return fmt.Errorf("plan %d kills %v, and the survivors disagree:\n%s", p, p.kills(), output)
	}
	return nil
}
