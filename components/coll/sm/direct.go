package sm

import (
	"encoding/binary"
	"os"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/shmem"
)

// Large blocks skip the slots: the ranks post where theirs lie, read each other's
// with a single copy, and post again when they have finished. Nobody writes to
// another process, and no input is overwritten, so if some rank's buffers are in
// place or not contiguous, or the kernel refuses a copy, they all start again
// through the slots.

// location is where a rank's input lies. A pid of 0 means that it cannot take part.
type location struct{ pid, input uint64 }

const locationBytes = 16

// singleCopy is a team's state for such calls.
type singleCopy struct {
	pid       int // ours, or 0 if single copy is off or has been refused
	peers     []location
	hugePages *shmem.HugePages // nil if they are off
}

// allowSingleCopy follows the btl, so that its settings hold for collectives too.
func (t *team) allowSingleCopy() {
	traits := t.comm.TransportTraits(t.peer(1))
	if traits.SingleCopy {
		t.pid = os.Getpid()
	}
	if traits.HugePages {
		t.hugePages = new(shmem.HugePages)
	}
}

// Every rank reads its blocks straight from the other ranks' inputs.
//
// Cost: two rounds of waiting, and pb for blocks of b bytes.
var (
	allgatherDirect = direct(allgatherShared)
	alltoallDirect  = direct(alltoallShared)
)

func direct(fallback *method) *method {
	return &method{name: "single_copy", run: func(t *team, a *coll.Args) error {
		if done, err := t.copyBlocks(a); done || err != nil {
			return err
		}
		t.next()
		a.SetAlgorithm(fallback.name)
		return fallback.run(t, a)
	}}
}

func (t *team) copyBlocks(a *coll.Args) (done bool, err error) {
	if able, err := t.exchangeLocations(a); !able {
		return false, err
	}
	ours := 0 // where this rank's block lies in each input
	if a.Operation == coll.Alltoall {
		ours = t.rank * a.Bytes
	}
	output, _ := a.Recv.Contiguous()
	for ahead := 1; ahead < t.size && t.pid != 0; ahead++ {
		rank := t.peer(ahead)
		peer := t.peers[rank]
		if err := shmem.ReadProcess(int(peer.pid), output[rank*a.Bytes:][:a.Bytes], peer.input+uint64(ours)); err != nil {
			t.comm.Logger().Info("sm will copy large blocks twice", "comm", t.comm.Name(), "error", err)
			t.pid = 0
		}
	}
	// A rank that has failed meanwhile has had its input back.
	for rank := range t.of {
		if t.of[rank].finished.Load() > t.stamp {
			return false, t.whyLeft(rank)
		}
	}
	if err := t.postOutcome(); err != nil {
		return false, err
	}
	keepOwn(a, t.rank*a.Bytes, ours, a.Bytes)
	return t.allCopied()
}

func (t *team) exchangeLocations(a *coll.Args) (able bool, err error) {
	post, err := t.claim(locationBytes)
	if err != nil {
		return false, err
	}
	input, inputContiguous := a.Send.Contiguous()
	_, outputContiguous := a.Recv.Contiguous()
	pid := t.pid
	if a.InPlace || !inputContiguous || !outputContiguous {
		pid = 0
	}
	if pid != 0 && t.hugePages != nil {
		t.hugePages.Note(input)
	}
	binary.LittleEndian.PutUint64(post, uint64(pid))
	binary.LittleEndian.PutUint64(post[8:], shmem.Address(input))
	t.post()

	able, t.peers = true, t.peers[:0]
	for rank := range t.size {
		post, err := t.read(rank, locationBytes)
		if err != nil {
			return false, err
		}
		l := location{binary.LittleEndian.Uint64(post), binary.LittleEndian.Uint64(post[8:])}
		t.peers, able = append(t.peers, l), able && l.pid != 0
	}
	t.heardFromAll()
	return able, nil
}

// postOutcome says that this rank has finished reading, and whether it could.
func (t *team) postOutcome() error {
	t.next()
	post, err := t.claim(1)
	if err != nil {
		return err
	}
	if post[0] = 1; t.pid == 0 {
		post[0] = 0
	}
	t.post()
	return nil
}

// allCopied waits for every rank's outcome.
func (t *team) allCopied() (all bool, err error) {
	all = true
	for rank := range t.size {
		post, err := t.read(rank, 1)
		if err != nil {
			return false, err
		}
		all = all && post[0] == 1
	}
	t.heardFromAll()
	return all, nil
}
