package shm

import (
	"errors"
	"log/slog"

	"golang.org/x/sys/unix"

	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/framework/btl/sockets"
	"github.com/mica-mpi/mica/framework/shmem"
)

// singleCopy is the btl.Memory of processes. A handle is an address.
type singleCopy struct {
	logger    *slog.Logger
	threshold int
	hugePages *shmem.HugePages // nil if they are off
	// pids has the peers' process ids, or 0 where the kernel has refused.
	pids map[int]int
}

// allowPeersToCopy lifts Yama's rule that only a process's ancestors may reach its
// memory, back to the usual rule of the same user. Without Yama it fails, harmlessly.
func allowPeersToCopy() { _ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0) }

func (s *singleCopy) Expose(_ int, memory []byte) btl.Handle {
	if len(memory) < s.threshold {
		return 0
	}
	if s.hugePages != nil {
		s.hugePages.Note(memory)
	}
	return btl.Handle(shmem.Address(memory))
}

func (*singleCopy) Withdraw(btl.Handle) {}

var errRefused = errors.New("single copy is refused")

func (s *singleCopy) Get(peer int, dst []byte, from btl.Handle, offset int) error {
	pid := s.pids[peer]
	if pid == 0 {
		return errRefused
	}
	return s.noteResult(peer, shmem.ReadProcess(pid, dst, uint64(from)+uint64(offset)))
}

func (s *singleCopy) Put(peer int, to btl.Handle, offset int, src []byte) error {
	pid := s.pids[peer]
	if pid == 0 {
		return errRefused
	}
	return s.noteResult(peer, shmem.WriteProcess(pid, uint64(to)+uint64(offset), src))
}

// noteResult stops further attempts after a refusal. That is usual in a container, so
// it is no cause for a warning.
func (s *singleCopy) noteResult(peer int, err error) error {
	if err != nil && !sockets.Temporary(err) {
		s.pids[peer] = 0
		s.logger.Info("single copy failed; large messages will be copied twice", "peer", peer, "error", err)
	}
	return err
}
