package launch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/internal/launch/pmi"
)

// A rank that has said that the job outlives deaths is no failure when it dies. The keeper
// names it and tells the others. An abort, a bad status after Finalize, and a death while
// others wait at a barrier, which they then do only at start-up, still end the job.

// mayDie reports whether r's end, if it has come, is a death that the job outlives.
func (r rankState) mayDie() bool {
	return r.Survives && !r.Aborted && (!r.Finalized || r.exited && r.wait.Signaled())
}

// newDeaths returns the ranks that have died since the last call.
func (o *outcomes) newDeaths() (ranks []int) {
	for rank, r := range o.ranks {
		if r.exited && r.disconnected && r.mayDie() && !r.failed && !r.dead {
			o.ranks[rank].dead, ranks = true, append(ranks, rank)
		}
	}
	return ranks
}

// endingOfSurvivors is that of a job in which no rank has failed.
func (o *outcomes) endingOfSurvivors() ending {
	if slices.ContainsFunc(o.ranks, func(r rankState) bool { return !r.dead }) {
		return ending{}
	}
	return ending{status: o.ranks[0].status(), message: "no rank survived"}
}

// announceDeaths writes from other goroutines, since any reader may be stopped.
func (k *keeper) announceDeaths() {
	for _, dead := range k.outcomes.newDeaths() {
		how := k.outcomes.ranks[dead].describeEnd()
		var survivors []*process
		for rank, r := range k.outcomes.ranks {
			if r.Survives && !r.exited {
				survivors = append(survivors, k.ranks[rank])
			}
		}
		for _, p := range survivors {
			go pmi.AnnounceDeath(p.reports, dead, "it "+how)
		}
		k.console.stderr.cursor.forwarders.Go(func() {
			line := fmt.Sprintf("mpirun: rank %d %s; the job goes on without it\n", dead, how)
			_ = forwardLines(k.console.stderr, strings.NewReader(line), nil) // nowhere else to say it
		})
	}
}
