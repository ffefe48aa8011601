package launch

import (
	"slices"
	"syscall"
	"time"
)

// killPatience bounds the wait for a process that cannot be killed: another
// user's, or one stuck in the kernel.
const killPatience = 5 * time.Second

// processInfo is a row of the machine's process table.
type processInfo struct {
	pid, parent, session int
	zombie, stopped      bool
}

// jobProcesses returns the members of a keeper's session and all their
// descendants, without the keeper.
func jobProcesses(keeper int) []processInfo {
	var job []processInfo
	outsiders := map[int][]processInfo{} // by parent
	for _, p := range listProcesses() {
		if p.session == keeper {
			job = append(job, p)
		} else {
			outsiders[p.parent] = append(outsiders[p.parent], p)
		}
	}
	for i := 0; i < len(job); i++ {
		job = append(job, outsiders[job[i].pid]...)
	}
	return slices.DeleteFunc(job, func(p processInfo) bool { return p.pid == keeper })
}

func signalAll(processes []processInfo, sig syscall.Signal) {
	for _, p := range processes {
		_ = syscall.Kill(p.pid, sig) // it may have just exited
	}
}

// stopJob stops a job's processes and returns them. A process runs on for a moment
// after its signal, so it waits for them, though not long for one in the kernel.
func stopJob(keeper int) []processInfo {
	const timeout = 200 * time.Millisecond
	runs := func(p processInfo) bool { return !p.zombie && !p.stopped }
	for deadline := time.Now().Add(timeout); ; time.Sleep(time.Millisecond) {
		job := jobProcesses(keeper)
		signalAll(job, syscall.SIGSTOP)
		if !slices.ContainsFunc(job, runs) || time.Now().After(deadline) {
			return job
		}
	}
}

// killJob kills a job's processes, again and again in case one forked meanwhile.
func killJob(keeper int) {
	job := stopJob(keeper) // so that none lives to complain of another's death
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); job = jobProcesses(keeper) {
		signalAll(job, syscall.SIGKILL)
		if !slices.ContainsFunc(job, func(p processInfo) bool { return !p.zombie }) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
