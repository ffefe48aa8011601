// Package launch runs the ranks of one job on this machine, and sees to it that
// none of their processes outlives the job.
//
// That takes two processes. The one that the user started, the front, only
// relays signals down a pipe and waits. The other, the keeper, leads a session
// of its own, starts the ranks, serves PMI, forwards output and decides the
// exit status. If either is killed, the other ends the job.
package launch

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// MaxRanks is the largest job that can be launched.
const MaxRanks = 4096

// keeperName is the keeper's argv[0]. It does not contain "mpirun", so that
// killing every mpirun by name leaves the keepers to clean up.
const keeperName = "mica-keeper"

// Job is what to launch.
type Job struct {
	Ranks   []Rank
	Streams Streams
	Timeout time.Duration // 0 means none
}

// Rank is one process of a job.
type Rank struct {
	Path string   // the executable
	Args []string // its arguments, from argv[0]
	Env  []string // NAME=value, added to the inherited environment; the last duplicate wins
	Dir  string   // where it starts; empty means where mpirun did
	CPUs []int    // where it may run; nil means anywhere
}

// Level is a kind of hardware that a rank can be bound to.
type Level int

// The levels, from the smallest.
const (
	HardwareThread Level = iota
	Core
	L1Cache
	L2Cache
	L3Cache
	NUMANode
	Package
)

// Run runs job on this process's standard streams and returns the exit status.
// A program that calls it must start its main with KeepIfAsked.
func Run(job Job) (status int, err error) {
	if err := reserveDescriptors(job); err != nil {
		return 0, err
	}
	signals := notifySignals(syscall.SIGTSTP, syscall.SIGCONT)
	defer signal.Stop(signals)
	keeper, orders, err := startKeeper()
	if err != nil {
		return 0, fmt.Errorf("cannot start the job's keeper process: %w", err)
	}
	defer orders.Close()
	ended := make(chan error, 1)
	go func() { ended <- keeper.Wait() }()

	// A failed write means that the keeper has ended, which Wait reports.
	encoder := gob.NewEncoder(orders)
	_ = encoder.Encode(job)
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGTSTP {
				// Ranks are outside the terminal's session, where SIGTSTP is ignored.
				_ = encoder.Encode(syscall.SIGSTOP)
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			} else {
				_ = encoder.Encode(sig.(syscall.Signal))
			}
		case err := <-ended:
			if keeper.ProcessState != nil && keeper.ProcessState.Exited() {
				return keeper.ProcessState.ExitCode(), nil
			}
			killJob(keeper.Process.Pid)
			return 0, fmt.Errorf("the job was ended because its keeper process died: %w", err)
		}
	}
}

// startKeeper runs this executable again. In a session of its own the keeper
// survives a signal to the front's process group, and rank 0 can read the
// terminal without being in its foreground.
func startKeeper() (keeper *exec.Cmd, orders *os.File, err error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, nil, err
	}
	keeperEnd, orders, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer keeperEnd.Close()
	keeper = &exec.Cmd{
		Path: self, Args: []string{keeperName},
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		ExtraFiles:  []*os.File{keeperEnd},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := keeper.Start(); err != nil {
		orders.Close()
		return nil, nil, err
	}
	return keeper, orders, nil
}

// KeepIfAsked returns at once, unless Run started this process as a keeper.
// Then it runs the job and exits.
func KeepIfAsked() {
	if os.Args[0] != keeperName {
		return
	}
	const ordersFD = 3
	syscall.CloseOnExec(ordersFD)
	decoder := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	var job Job
	if decoder.Decode(&job) != nil {
		os.Exit(1) // the front died before there was anything to clean up
	}
	// With a handler for SIGPIPE, a closed stdout is a write error and not sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := notifySignals()
	go func() {
		var sig syscall.Signal
		for decoder.Decode(&sig) == nil {
			signals <- sig
		}
		signals <- syscall.SIGKILL // the front is gone
	}()
	os.Exit(keep(job, signals))
}

// notifySignals catches the signals that are passed on to ranks, and extra.
func notifySignals(extra ...os.Signal) chan os.Signal {
	caught := append(extra, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		caught = append(caught, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, caught...)
	return signals
}

// reserveDescriptors makes sure that the keeper can hold its ends of every
// rank's streams. Go has already raised the soft limit as far as it may go.
func reserveDescriptors(job Job) error {
	const spare = 32
	ranks, perRank := len(job.Ranks), 4
	if job.Streams.hasFiles() {
		perRank += 2
	}
	need := uint64(perRank*ranks + spare)
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil || limit.Cur >= need {
		return err
	}
	if syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: need, Max: need + 1}) != nil {
		return fmt.Errorf("%d ranks need %d open files, but the hard limit is %d: raise it (ulimit -Hn) or start fewer ranks",
			ranks, need, limit.Max)
	}
	return nil
}
