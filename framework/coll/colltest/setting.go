package colltest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// setting is a communicator, with what the oracle knows of it. Every rank has an
// id: its rank, or on an intercommunicator its rank in the two groups merged.
type setting struct {
	comm *mpi.Comm
	// control carries the kit's own messages, addressed by id.
	control *mpi.Comm
	name    string

	me           int
	group, peers []int // ids by rank; peers is the remote group, or else group
	topology     *topology
	nodes        []int // by id; nil unless they are known to differ
}

func ids(first, n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = first + i
	}
	return s
}

func intraSetting(c *mpi.Comm, kind string) *setting {
	all := ids(0, c.Size())
	name := fmt.Sprintf("%s of size %d", kind, c.Size())
	return &setting{comm: c, control: c, name: name, me: c.Rank(), group: all, peers: all}
}

// ranks returns the number of ids.
func (s *setting) ranks() int { return s.control.Size() }

// has reports whether op is checked here. A topology is for the neighbor operations alone.
func (s *setting) has(op coll.Operation) bool {
	if s.comm.IsInter() {
		return op.WorksOnInter()
	}
	return op.IsNeighbor() == (s.topology != nil)
}

// rootArgument returns how this rank names the root that has the given id.
func (s *setting) rootArgument(root int) int {
	switch {
	case slices.Contains(s.peers, root):
		return root - s.peers[0]
	case root == s.me:
		return mpi.Root
	default:
		return mpi.ProcNull
	}
}

// checkSizes checks c, and subsets of it, each in every guise.
func (k *checker) checkSizes(c *mpi.Comm) error {
	for _, size := range k.Ranks {
		if size >= c.Size() {
			continue
		}
		k.announce(setupStep(fmt.Sprintf("waiting to split off %d ranks", size)))
		color := mpi.Undefined
		if c.Rank() < size {
			color = 0
		}
		// The order is reversed, to expose a confusion of ranks with world ranks.
		subset, err := c.Split(color, -c.Rank())
		if err == nil && subset != nil {
			err = thenFree(subset, k.checkEveryKind)
		}
		if err != nil {
			return err
		}
	}
	k.announce(setupStep("waiting for the smaller communicators"))
	return k.checkEveryKind(c)
}

func thenFree(c *mpi.Comm, use func(*mpi.Comm) error) error {
	if err := use(c); err != nil {
		return err
	}
	return c.Free()
}

// checkEveryKind checks the ranks of c as they are, as two groups, and in topologies.
func (k *checker) checkEveryKind(c *mpi.Comm) error {
	if err := k.checkSlots(intraSetting(c, "an intracommunicator")); err != nil {
		return err
	}
	if c.Size() > 1 && slices.ContainsFunc(k.operations(), coll.Operation.WorksOnInter) {
		if err := k.checkTwoGroups(c); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(k.operations(), coll.Operation.IsNeighbor) {
		return k.checkTopologies(c)
	}
	return nil
}

func (k *checker) checkTwoGroups(c *mpi.Comm) error {
	k.announce(setupStep(fmt.Sprintf("creating an intercommunicator of size %d", c.Size())))
	boundary := (c.Size() + 1) / 3
	if c.Size()%4 == 0 {
		boundary = c.Size() / 2
	}
	remoteLeader := 0
	if c.Rank() < boundary {
		remoteLeader = boundary
	}
	local, err := c.Split(remoteLeader, 0)
	if err != nil {
		return err
	}
	inter, err := local.IntercommCreate(0, c, remoteLeader, tagLeaders)
	if err != nil {
		return err
	}
	return errors.Join(thenFree(inter, func(inter *mpi.Comm) error {
		return k.checkSlots(interSetting(inter, c))
	}), local.Free())
}

func (k *checker) checkInter(c *mpi.Comm) error {
	merged, err := c.Merge(false)
	if err != nil {
		return err
	}
	return thenFree(merged, func(merged *mpi.Comm) error { return k.checkSlots(interSetting(c, merged)) })
}

// interSetting takes an intercommunicator, and its groups one after the other.
func interSetting(c, merged *mpi.Comm) *setting {
	s := &setting{comm: c, control: merged, me: merged.Rank()}
	s.group, s.peers = ids(0, c.Size()), ids(c.Size(), c.RemoteSize())
	if s.me != c.Rank() {
		s.group, s.peers = ids(c.RemoteSize(), c.Size()), ids(0, c.RemoteSize())
	}
	boundary := max(s.group[0], s.peers[0])
	s.name = fmt.Sprintf("an intercommunicator of size %d+%d", boundary, merged.Size()-boundary)
	return s
}
