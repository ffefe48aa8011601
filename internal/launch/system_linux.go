package launch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownExecutable works even if the file has been replaced, and keeps "mpirun"
// out of the keeper's process name.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans keeps even a daemon among this process's descendants.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// rankAttributes give a rank its own process group, so that a script's "kill 0"
// hits nobody else, and have the kernel kill it if the keeper dies.
func rankAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func listProcesses() []processInfo {
	entries, _ := os.ReadDir("/proc") // mounted, or the keeper could not have started
	var processes []processInfo
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue
		}
		// The fields follow the name, which is in parentheses and may hold anything.
		fields := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		p, state, group := processInfo{pid: pid}, "", 0
		if _, err := fmt.Sscan(fields, &state, &p.parent, &group, &p.session); err == nil {
			p.zombie, p.stopped = state == "Z", state == "T" || state == "t"
			processes = append(processes, p)
		}
	}
	return processes
}
