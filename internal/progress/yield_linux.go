package progress

import "golang.org/x/sys/unix"

// yieldThread lets another process have the core. The call is raw because it
// returns soon, and telling the scheduler would cost as much again.
func yieldThread() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
