package launch

import (
	"fmt"
	"sync"
	"time"

	"github.com/mica-mpi/mica/internal/diagnose/hang"
	"github.com/mica-mpi/mica/internal/launch/pmi"
)

// reportTimeout is how long ranks get to say what they are doing.
const reportTimeout = 2 * time.Second

func (k *keeper) timedOut() ending {
	if k.updateOutcomes(); len(k.outcomes.failures) > 0 {
		return k.outcomes.verdict()
	}
	return ending{statusTimedOut, fmt.Sprintf("the job timed out after %v: %s", k.job.Timeout, k.hangReport()), true}
}

// hangReport asks every rank what it is doing, and merges the answers.
func (k *keeper) hangReport() string {
	answers := make(chan hang.Report, len(k.ranks))
	deadline := time.Now().Add(reportTimeout)
	var asking sync.WaitGroup
	for rank, r := range k.outcomes.ranks {
		if activity, known := r.activity(); known {
			answers <- hang.Report{Rank: rank, Activity: activity}
			continue
		}
		asking.Go(func() {
			socket := k.ranks[rank].reports
			if socket.SetDeadline(deadline) != nil {
				return
			}
			if report, err := pmi.RequestReport(socket); err == nil {
				report.Rank = rank
				answers <- report
			}
		})
	}
	asking.Wait()
	close(answers)
	var reports []hang.Report
	for report := range answers {
		reports = append(reports, report)
	}
	return hang.Summarize(reports, len(k.ranks))
}

// activity is what the keeper can tell of a rank without asking it.
func (r rankState) activity() (activity string, known bool) {
	switch {
	case r.dead:
		return "dead", true
	case r.exited:
		return "finished", true
	case r.Finalized:
		return "running after Finalize", true
	case r.InBarrier:
		return "waiting at the launcher's barrier", true
	case !r.Initialized:
		return "running without having called Init", true
	default:
		return "", false
	}
}
