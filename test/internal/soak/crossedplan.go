package soak

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The size of a crossed job.
const (
	CrossedHosts = 4
	CrossedRanks = 4 * CrossedHosts
)

// Stages is the number of equal times into which a crossed job is cut.
const Stages = 32

// Crossed is the plan of a job whose rounds use collectives, windows and files in turn. Each stage
// has as many rounds as fit, and at least one. Most ranks are killed in the first half of the
// stages, and revocations go on for another quarter. So the last half has a constant size, and
// the last quarter one communicator.
type Crossed struct {
	Seed     uint64
	Duration time.Duration
	Dir      string // of the job's files
}

// Host returns a rank's host, from 1. Odd seeds deal the ranks in turn, and even ones by block.
func (p Crossed) Host(rank int) int {
	if p.Seed%2 == 1 {
		return 1 + rank%CrossedHosts
	}
	return 1 + rank/(CrossedRanks/CrossedHosts)
}

// Survivors returns a rank of each host and one more, without which han would not serve.
func (p Crossed) Survivors() (ranks []int) {
	order := rand.New(rand.NewPCG(p.Seed, 0)).Perm(CrossedRanks)
	for host := 1; host <= CrossedHosts; host++ {
		ranks = append(ranks, order[slices.IndexFunc(order[:CrossedRanks-1], func(rank int) bool { return p.Host(rank) == host })])
	}
	ranks = append(ranks, order[CrossedRanks-1])
	slices.Sort(ranks)
	return ranks
}

// fault is a kill or a revocation by one rank, which comes so long after the start of a round.
type fault struct {
	rank  int
	delay time.Duration
}

func newFault(rank int, random *rand.Rand) fault {
	return fault{rank, time.Duration(random.Int64N(int64(100*time.Microsecond) << random.IntN(10)))}
}

// round is the same on all ranks.
type round struct {
	feature     int
	count, root int
	seed        uint64 // for the feature's own choices
	revocations []fault
	kills       []fault
	// killsInRecovery are timed from the failure of the round instead, or else from its end.
	killsInRecovery []fault
}

// round returns a stage's n-th. The first ones of the stages go through all features.
func (p Crossed) round(stage, n int) round {
	random := rand.New(rand.NewPCG(p.Seed, uint64(2+stage+n*Stages)))
	r := round{
		feature: int((p.Seed + uint64(stage+n)) % uint64(len(features))),
		count:   []int{1, 300, 5_000, maxCount}[random.IntN(4)], root: random.IntN(CrossedRanks), seed: random.Uint64(),
	}
	if survivors := p.Survivors(); stage < Stages*3/4 && random.IntN(4) == 0 {
		r.revocations = []fault{newFault(survivors[random.IntN(len(survivors))], random)}
	}
	if n == 0 {
		r.kills, r.killsInRecovery = p.kills(stage)
	}
	return r
}

// kills returns those of a stage. The first stage has none.
func (p Crossed) kills(stage int) (kills, inRecovery []fault) {
	random, survivors, at := rand.New(rand.NewPCG(p.Seed, 1)), p.Survivors(), 0
	for _, rank := range random.Perm(CrossedRanks) {
		if slices.Contains(survivors, rank) {
			continue
		}
		kill, list := newFault(rank, random), &inRecovery
		if at == 0 || random.IntN(3) > 0 {
			at, list = 1+random.IntN(Stages/2-2), &kills
		}
		if at == stage {
			*list = append(*list, kill)
		}
	}
	return kills, inRecovery
}
