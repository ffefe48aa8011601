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
func (r life) mayDie() bool {
	return r.Survives && !r.Aborted && (!r.Finalized || r.exited && r.wait.Signaled())
}

// newDeaths returns the ranks that have died since the last call.
func (l *ledger) newDeaths() (ranks []int) {
	for rank, r := range l.ranks {
		if r.exited && r.disconnected && r.mayDie() && !r.failed && !r.dead {
			l.ranks[rank].dead, ranks = true, append(ranks, rank)
		}
	}
	return ranks
}

// endingOfSurvivors is that of a job in which no rank has failed.
func (l *ledger) endingOfSurvivors() ending {
	if slices.ContainsFunc(l.ranks, func(r life) bool { return !r.dead }) {
		return ending{}
	}
	return ending{status: l.ranks[0].status(), message: "no rank survived"}
}

// announceDeaths writes from other goroutines, since any reader may be stopped.
func (k *keeper) announceDeaths() {
	for _, dead := range k.ledger.newDeaths() {
		fate := k.ledger.ranks[dead].fate()
		var survivors []*process
		for rank, r := range k.ledger.ranks {
			if r.Survives && !r.exited {
				survivors = append(survivors, k.ranks[rank])
			}
		}
		for _, p := range survivors {
			go pmi.AnnounceDeath(p.reports, dead, "it "+fate)
		}
		k.console.stderr.cursor.forwarders.Go(func() {
			line := fmt.Sprintf("mpirun: rank %d %s; the job goes on without it\n", dead, fate)
			_ = forwardLines(k.console.stderr, strings.NewReader(line), nil) // nowhere else to say it
		})
	}
}
