package colltest

import (
	"hash/fnv"
	"math/bits"
	"math/rand/v2"

	"github.com/mica-mpi/mica/internal/session"
	"github.com/mica-mpi/mica/mpi"
)

// placement is where the ranks of one job run, and how much of the work it does.
type placement struct {
	nodes []int // by world rank
	// oneIn says that it runs one in so many of the trials that are left.
	oneIn int
}

// placementsOf returns those of a world of this size. The smaller communicators are
// its first ranks, so each pattern shows from the start.
func placementsOf(ranks int, opts []mpi.Option) []placement {
	if nodes := chosenNodes(opts); nodes != nil {
		return []placement{{nodes, 1}}
	}
	noOrder := []int{2, 0, 0, 2, 1, 0, 3, 1, 1, 2, 0, 0, 3}
	var all []placement
	for _, p := range []struct {
		node  func(rank int) int
		oneIn int
	}{
		{func(int) int { return 0 }, 2},                               // one node, where trials cost least
		{func(rank int) int { return rank / 2 }, 4},                   // by block
		{func(rank int) int { return rank % 3 }, 3},                   // round-robin
		{func(rank int) int { return bits.Len(uint(rank+1)) - 1 }, 2}, // uneven: 1, 2, 4...
		{func(rank int) int { return noOrder[rank%len(noOrder)] }, 1},
	} {
		nodes := make([]int, ranks)
		for rank := range nodes {
			nodes[rank] = p.node(rank)
		}
		all = append(all, placement{nodes, p.oneIn})
	}
	if ranks == 1 {
		return []placement{{all[0].nodes, 1}}
	}
	return all
}

// chosenNodes returns those of an mpi.WithNodes among opts, or nil.
func chosenNodes(opts []mpi.Option) []int { return optionsOf(opts).Nodes }

func optionsOf(opts []mpi.Option) (options session.Options) {
	session.Apply(&options, opts)
	return options
}

// tally holds, for each slot of each setting, how many of its trials have not run.
type tally map[string]int

// share returns the trials of a slot that this job runs. Their order is shuffled, the
// same for every job, because turns of a fixed length would match those of the layouts.
func (k *checker) share(base *trial, trials []trial) []trial {
	key := base.slot() + " on " + base.name
	left, begun := k.leftBefore[key]
	if !begun {
		left = len(trials)
	}
	seed := fnv.New64a()
	seed.Write([]byte(key))
	order := rand.New(rand.NewPCG(seed.Sum64(), 0)).Perm(len(trials))
	k.left[key] = left - (left+k.oneIn-1)/k.oneIn

	var share []trial
	for i, t := range trials {
		if k.left[key] <= order[i] && order[i] < left {
			share = append(share, t)
		}
	}
	return share
}
