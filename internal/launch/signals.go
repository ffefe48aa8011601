package launch

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// relay passes a signal on to the job. If it is one that ends the job, the
// processes get time to act on it.
func (k *keeper) relay(sig syscall.Signal) {
	if !endsJob(sig) {
		signalAll(jobProcesses(os.Getpid()), sig)
		return
	}
	// Stopped meanwhile, the ranks get the signal together, and not one after
	// another has died of it.
	job := stopJob(os.Getpid())
	signalAll(job, sig)
	signalAll(job, syscall.SIGCONT)
	k.awaitChildren(grace)
}

// endOnSignal passes on a signal that ends the job. For SIGQUIT it first gets a hang report.
func (k *keeper) endOnSignal(sig syscall.Signal) ending {
	end := signalEnding(sig)
	if sig == syscall.SIGQUIT {
		k.updateOutcomes()
		end.message += ": " + k.hangReport()
	}
	k.relay(sig)
	return end
}

func signalEnding(sig syscall.Signal) ending {
	end := ending{status: statusSignalBase + int(sig), shortFlush: true}
	if sig != syscall.SIGKILL { // else the front is gone, and the shell has its prompt back
		end.message = "ended the job on " + unix.SignalName(sig)
	}
	return end
}

func endsJob(sig os.Signal) bool {
	return sig != syscall.SIGUSR1 && sig != syscall.SIGUSR2 && sig != syscall.SIGSTOP && sig != syscall.SIGCONT
}
