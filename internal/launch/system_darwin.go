package launch

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownExecutable() (string, error) { return os.Executable() }

// adoptOrphans has no counterpart on macOS, so an orphan is found only while it
// stays in the keeper's session.
func adoptOrphans() error { return nil }

// rankAttributes give a rank its own process group, so that a script's "kill 0"
// hits nobody else.
func rankAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func listProcesses() []processInfo {
	const stoppedState, zombieState = 4, 5 // SSTOP and SZOMB in sys/proc.h
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var processes []processInfo
	for _, row := range table {
		pid := int(row.Proc.P_pid)
		// To getsid, 0 is the caller and not the kernel's process.
		if session, err := unix.Getsid(pid); err == nil && pid != 0 {
			state := row.Proc.P_stat
			processes = append(processes, processInfo{pid, int(row.Eproc.Ppid), session, state == zombieState, state == stoppedState})
		}
	}
	return processes
}

// Domains fails: macOS cannot bind a process to CPUs.
func Domains(Level) ([][]int, error) {
	return nil, errors.New("macOS cannot bind a process to CPUs; use --bind-to none")
}

// Cores returns the number of cores.
func Cores() int { return runtime.NumCPU() }

func onCPUs(_ []int, start func() error) error { return start() }
