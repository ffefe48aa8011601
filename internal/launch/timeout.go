package launch

import (
	"fmt"
	"sync"
	"time"

	"github.com/mica-mpi/mica/internal/diagnose/hang"
	"github.com/mica-mpi/mica/internal/launch/pmi"
)

// reportPatience is how long ranks get to say what they are doing.
const reportPatience = 2 * time.Second

// timedOut gathers what every rank is doing into one report.
func (k *keeper) timedOut() ending {
	if k.updateLedger(); len(k.ledger.failures) > 0 {
		return k.ledger.verdict()
	}
	answers := make(chan hang.Report, len(k.ranks))
	deadline := time.Now().Add(reportPatience)
	var asking sync.WaitGroup
	for rank, r := range k.ledger.ranks {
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
	message := fmt.Sprintf("the job timed out after %v: %s", k.job.Timeout, hang.Summarize(reports, len(k.ranks)))
	return ending{statusTimedOut, message, true}
}

// activity is what the keeper can tell of a rank without asking it.
func (r life) activity() (activity string, known bool) {
	switch {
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
