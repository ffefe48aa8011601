package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mica-mpi/mica/internal/launch/pmi"
)

const (
	// grace is how long ranks get to end by themselves, after a peer's death or a signal.
	grace = time.Second
	// stragglerGrace lets the tail of a rank's pipeline, such as tee, finish after the rank.
	stragglerGrace = 200 * time.Millisecond
)

// Exit statuses that are not a rank's own.
const (
	statusFailed        = 1
	statusTimedOut      = 110 // as with Open MPI
	statusCannotExecute = 126
	statusSignalBase    = 128
)

// ending is how a job ended.
type ending struct {
	status     int
	message    string // empty if there is nothing to add to what the ranks said
	shortFlush bool   // do not wait long for a slow reader of the output
}

// keeper supervises a job. Its fields belong to one goroutine.
type keeper struct {
	job      Job
	fds      descriptors
	server   *pmi.Server
	console  *console
	ranks    []*process
	outcomes outcomes

	signals      <-chan os.Signal
	deadline     <-chan time.Time
	exits        <-chan exit // closed when the keeper has no children left
	disconnected chan int    // ranks whose PMI connection has been read to its end
	outputFailed chan error
}

// keep runs job to its end and returns the exit status.
func keep(job Job, signals <-chan os.Signal) int {
	// Ranks inherit this thread's CPU affinity, and are killed when it exits.
	runtime.LockOSThread()
	size, fds := len(job.Ranks), chooseDescriptors()
	k := &keeper{
		job:          job,
		fds:          fds,
		server:       pmi.NewServer(size, fds.report),
		console:      newConsole(os.Stdout, os.Stderr),
		outcomes:     newOutcomes(size),
		signals:      signals,
		disconnected: make(chan int, size),
		outputFailed: make(chan error, 2*size),
	}
	if job.Timeout > 0 {
		k.deadline = time.After(job.Timeout)
	}
	defer confineGoBuilds(job)()
	end, ended := k.startRanks()
	k.exits = reapChildren()
	if !ended {
		end = k.supervise()
	}
	killJob(os.Getpid())
	k.awaitChildren(grace)
	return k.flush(end)
}

// startRanks starts every rank, unless the job ends first.
func (k *keeper) startRanks() (end ending, ended bool) {
	if err := adoptOrphans(); err != nil {
		return ending{status: statusFailed, message: "cannot become the parent of the job's orphans: " + err.Error()}, true
	}
	for rank, spec := range k.job.Ranks {
		if len(k.signals) > 0 { // a large job takes seconds to start
			sig := (<-k.signals).(syscall.Signal)
			if endsJob(sig) {
				return signalEnding(sig), true
			}
			k.relay(sig)
		}
		p, err := startProcess(k.job, rank, k.fds)
		if err != nil {
			message := fmt.Sprintf("cannot start %q as rank %d: %v", spec.Args[0], rank, err)
			return ending{status: statusCannotExecute, message: message}, true
		}
		k.ranks = append(k.ranks, p)
		go func() {
			k.server.Serve(rank, p.pmi)
			p.pmi.Close()
			k.disconnected <- rank
		}()
		k.forward(rank, p.stdout, k.console.stdout)
		k.forward(rank, p.stderr, k.console.stderr)
	}
	return ending{}, false
}

func (k *keeper) forward(rank int, from *inlet, to *outlet) {
	to.cursor.forwarders.Go(func() {
		if err := k.job.Streams.copy(to, from, rank, len(k.job.Ranks)); err != nil {
			k.outputFailed <- err
		}
	})
}

// supervise returns when the job's outcome is known. Processes may remain.
func (k *keeper) supervise() ending {
	rankOf := make(map[int]int, len(k.ranks))
	for rank, p := range k.ranks {
		rankOf[p.pid] = rank
	}
	exits := k.exits
	var graceOver <-chan time.Time
	for {
		select {
		case e, ok := <-exits:
			if !ok {
				exits = nil
			} else if rank, ok := rankOf[e.pid]; ok {
				delete(rankOf, e.pid)
				k.outcomes.ranks[rank].exited, k.outcomes.ranks[rank].wait = true, e.status
				k.ranks[rank].pmi.stopWaiting() // a grandchild may hold the socket open
			}
		case rank := <-k.disconnected:
			k.outcomes.ranks[rank].disconnected = true
		case <-k.server.Changed():
		case <-graceOver:
			return k.outcomes.verdict()
		case <-k.deadline:
			return k.timedOut()
		case err := <-k.outputFailed:
			return outputEnding(err)
		case sig := <-k.signals:
			if endsJob(sig) {
				return k.endOnSignal(sig.(syscall.Signal))
			}
			k.relay(sig.(syscall.Signal))
		}
		k.updateOutcomes()
		k.announceDeaths()
		switch failed := len(k.outcomes.failures) > 0; {
		case failed && k.outcomes.settled():
			return k.outcomes.verdict()
		case failed && graceOver == nil:
			graceOver = time.After(grace)
		case !failed && k.outcomes.allEnded():
			k.awaitChildren(stragglerGrace)
			return k.outcomes.endingOfSurvivors()
		}
	}
}

func (k *keeper) updateOutcomes() {
	status := k.server.Status()
	if len(k.outcomes.failures) == 0 && slices.ContainsFunc(status, func(s pmi.Status) bool { return s.Aborted }) {
		// A rank stays alive while it aborts, so a peer that has hung up died first. And
		// if a death made it abort, the rank that saw the death has already written so.
		deadline := time.Now().Add(grace)
		for rank, p := range k.ranks {
			p.pmi.awaitServed(deadline)
			k.outcomes.ranks[rank].hungUp = p.pmi.hungUp()
		}
		status = k.server.Status()
	}
	k.outcomes.update(status, time.Now())
}

// awaitChildren waits, for limit at most, until the keeper has no children.
func (k *keeper) awaitChildren(limit time.Duration) {
	expired := time.After(limit)
	for {
		select {
		case _, ok := <-k.exits:
			if !ok {
				return
			}
		case <-expired:
			return
		}
	}
}

func outputEnding(err error) ending {
	if errors.Is(err, syscall.EPIPE) { // the reader has seen enough
		return ending{status: statusSignalBase + int(syscall.SIGPIPE)}
	}
	return ending{status: statusFailed, message: "cannot forward the ranks' output: " + err.Error()}
}

// flush forwards what the ranks left in their pipes, adds mpirun's own message
// and returns the exit status.
func (k *keeper) flush(end ending) int {
	for _, p := range k.ranks {
		p.stdout.stopWaiting()
		p.stderr.stopWaiting()
	}
	flushed := make(chan int, 1)
	go func(end ending) {
		k.printMessage(end)
		k.console.stdout.cursor.forwarders.Wait()
		k.console.stderr.cursor.forwarders.Wait()
		if end.status == 0 && len(k.outputFailed) > 0 {
			end = outputEnding(<-k.outputFailed)
			k.printMessage(end)
		}
		flushed <- end.status
	}(end)

	var timeout <-chan time.Time
	if end.shortFlush {
		timeout = time.After(grace)
	}
	for {
		select {
		case status := <-flushed:
			return status
		case <-timeout:
			return end.status
		case <-k.deadline:
			end.status, timeout = cmp.Or(end.status, statusTimedOut), time.After(grace)
		case sig := <-k.signals:
			if endsJob(sig) {
				return cmp.Or(end.status, statusSignalBase+int(sig.(syscall.Signal)))
			}
		}
	}
}

// printMessage writes mpirun's own message after the ranks' output to the same file, so
// that a stalled stdout does not hold it up. In a hurry, a slow stderr does not either.
func (k *keeper) printMessage(end ending) {
	if end.message == "" {
		return
	}
	forwarded := make(chan struct{})
	go func() {
		defer close(forwarded)
		k.console.stderr.cursor.forwarders.Wait()
	}()
	var expired <-chan time.Time
	if end.shortFlush {
		expired = time.After(grace / 2)
	}
	select {
	case <-forwarded:
	case <-expired:
	}
	_ = forwardLines(k.console.stderr, strings.NewReader("mpirun: "+end.message+"\n"), nil) // nowhere else to say it
}
