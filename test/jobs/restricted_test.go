//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/internal/testjob"
	"github.com/mica-mpi/mica/mpi"
)

// refuse makes system calls fail with EPERM in this process, as a container does.
func refuse(calls ...uint32) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for _, call := range calls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		panic(err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		panic(errno)
	}
}

// exchangeLargeBlocks uses both sm and the btl, and a one-way message, for which
// both sides copy.
func exchangeLargeBlocks(c *mpi.Comm, btl string) error {
	const count = blockBytes / 8
	fill := func(value func(peer int) int) (blocks []int) {
		for peer := range c.Size() {
			blocks = append(blocks, slices.Repeat([]int{value(peer)}, count)...)
		}
		return blocks
	}
	send, want := fill(func(to int) int { return 10*c.Rank() + to }), fill(func(from int) int { return 10*from + c.Rank() })
	blocking, nonblocking := make([]int, len(send)), make([]int, len(send))
	err := errors.Join(c.Alltoall(mpi.Slice(send), mpi.Slice(blocking)), mpi.WaitAll(c.Ialltoall(mpi.Slice(send), mpi.Slice(nonblocking))))
	for _, root := range []int{1, 0} {
		data := slices.Repeat([]int{c.Rank()}, count)
		if err = errors.Join(err, mpi.WaitAll(c.Ibcast(mpi.Slice(data), root))); slices.Min(data) != root || slices.Max(data) != root {
			return errors.New("a broadcast is wrong")
		}
	}
	if !slices.Equal(blocking, want) || !slices.Equal(nonblocking, want) {
		return errors.Join(err, errors.New("the blocks are wrong"))
	}
	if got := c.Transport(1); c.Rank() != 1 && got != btl {
		return fmt.Errorf("rank 1 is reached by %s, want %s", got, btl)
	}
	return err
}

func TestRefusedFacilities(t *testing.T) {
	singleCopy := []uint32{unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV}
	sharedMemory := []uint32{unix.SYS_MEMFD_CREATE}
	for name, tc := range map[string]struct {
		calls           []uint32
		oneRank, midJob bool
		params          []string
		btl             string
		warnings        int
	}{
		"single_copy":               {calls: singleCopy, btl: "shm"},
		"single_copy_on_one_rank":   {calls: singleCopy, oneRank: true, btl: "shm"},
		"single_copy_in_mid_job":    {calls: singleCopy, midJob: true, btl: "shm"},
		"shared_memory":             {calls: sharedMemory, btl: "tcp", warnings: 1},
		"shared_memory_on_one_rank": {calls: sharedMemory, oneRank: true, btl: "tcp", warnings: 1},
		"with_a_list_for_ucx":       {calls: sharedMemory, oneRank: true, params: []string{"pml=ucx", "btl=^tcp"}, btl: "tcp", warnings: 2},
	} {
		t.Run(name, func(t *testing.T) {
			result := testjob.Job{Ranks: 4, Params: tc.params}.Launch(t, func() {
				if !tc.midJob && (!tc.oneRank || os.Getenv("PMI_RANK") == "1") {
					refuse(tc.calls...)
				}
				mpi.Main(func(c *mpi.Comm) error {
					err := exchangeLargeBlocks(c, tc.btl)
					if err == nil && tc.midJob {
						refuse(tc.calls...)
						err = exchangeLargeBlocks(c, tc.btl)
					}
					return err
				})
			})
			wantOutput(t, result, 0)
			if lines := strings.Count(result.Stderr, "\n"); lines != tc.warnings {
				t.Errorf("%d warnings, want %d:\n%s", lines, tc.warnings, result.Stderr)
			}
		})
	}
}

func TestSharedMemoryRefusedInMidJob(t *testing.T) {
	testjob.Run(t, 4, func(c *mpi.Comm) error {
		refuse(unix.SYS_MEMFD_CREATE)
		// sm has no segment yet, and not every pair has a ring.
		parts, err := mpi.AlltoallSlices(c, slices.Repeat([][]int{{c.Rank()}}, 4))
		if got := slices.Concat(parts...); err == nil && !slices.Equal(got, []int{0, 1, 2, 3}) {
			return fmt.Errorf("got %v", got)
		}
		return err
	})
}
