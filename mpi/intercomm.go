package mpi

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/ulfm"
)

// IntercommCreate joins the intracommunicator c to a disjoint group that makes the
// same call. Each group names its leader, by its rank in c. The leaders talk over
// peer, where remoteLeader is the other one's rank, with equal tags; these three
// are significant only on the leaders. Their exchange never touches the application's
// messages on peer, whatever their tag.
func (c *Comm) IntercommCreate(localLeader int, peer *Comm, remoteLeader, tag int) (*Comm, error) {
	return c.construct(calls.IntercommCreate, nil, func(b *newLayout, agree agreeFunc) error {
		mine := contribution{refusal: c.needIntra(), arguments: " with leader " + strconv.Itoa(localLeader)}
		if mine.refusal == nil && uint(localLeader) >= uint(c.Size()) {
			mine.refusal = errs.New(errs.ErrRank, "local leader %d is outside [0, %d)", localLeader, c.Size())
		}
		_, err := agree(mine)

		// Even after a refusal the leader tells the other, to pass it on.
		var fromLeader contribution
		if localLeader == c.Rank() && !c.IsInter() {
			fromLeader.rows, fromLeader.refusal = c.exchangeWithLeader(peer, remoteLeader, tag, contribution{refusal: err, context: b.Context}, b.Origins)
		}
		if err != nil {
			return err
		}
		if fromLeader, err = c.agree(fromLeader); err != nil {
			return err
		}
		row, rest := cutInts(nil, fromLeader.rows)
		origins, _ := cutInts(nil, rest)
		for _, origin := range origins {
			b.Origins = append(b.Origins, ulfm.ID(origin))
		}
		b.Context, b.Local = min(b.Context, uint64(row[0])), c.core.Local
		for _, rank := range row[1:] {
			b.Remote = append(b.Remote, int32(rank))
		}
		if shared := c.Group().Intersection(Group{ranks: b.Remote}); shared.Size() > 0 {
			return errs.New(errs.ErrComm, "world rank %d is in both groups; they must be disjoint", shared.ranks[0])
		}
		return nil
	})
}

// exchangeWithLeader returns a row of the other group's context and world ranks, and one of
// its origins.
func (c *Comm) exchangeWithLeader(peer *Comm, remoteLeader, tag int, ours contribution, origins []ulfm.ID) ([]byte, error) {
	switch {
	case peer.isNil() || peer.freed.Load() || peer.session != c.session:
		return nil, errs.New(errs.ErrComm, "the peer communicator is nil, freed or of another session")
	case uint(remoteLeader) >= uint(len(peer.peers)):
		return nil, errs.New(errs.ErrRank, "remote leader %d is outside [0, %d)", remoteLeader, len(peer.peers))
	case uint(tag) > math.MaxInt32:
		return nil, errs.New(errs.ErrTag, "tag %d is outside [0, %d]", tag, math.MaxInt32)
	case slices.Contains(c.core.Local, peer.peers[remoteLeader]):
		return nil, errs.New(errs.ErrRank, "remote leader %d is in the local group; the groups must be disjoint", remoteLeader)
	}
	row := []int{int(ours.context)}
	for _, rank := range c.core.Local {
		row = append(row, int(rank))
	}
	ours.rows, row = appendInts(nil, row...), nil
	for _, origin := range origins {
		row = append(row, int(origin))
	}
	ours.rows = appendInts(ours.rows, row...)
	if peer.IsInter() {
		remoteLeader += peer.Size()
	}
	reply, err := peer.core.Swap(remoteLeader, int32(tag), ours.encode())
	if err != nil {
		return nil, err
	}
	theirs := decodeContribution(reply)
	if theirs.refusal != nil {
		return nil, fmt.Errorf("in the other group: %w", theirs.refusal)
	}
	return theirs.rows, nil
}

// Merge returns an intracommunicator of both groups of c. All ranks of a group
// pass the same high, and the group that passes false comes first. If both pass
// the same, the one whose rank 0 has the lower world rank does.
func (c *Comm) Merge(high bool) (*Comm, error) {
	return c.construct(calls.Merge, nil, func(b *newLayout, agree agreeFunc) error {
		mine := contribution{rows: appendInts(nil, 0)}
		if high {
			mine.rows = appendInts(nil, 1)
		}
		if !c.IsInter() {
			mine.refusal = errs.New(errs.ErrComm, "%s is an intracommunicator, and has no groups to merge", c.Name())
		}
		all, err := agree(mine)
		if err != nil {
			return err
		}
		local, remote := c.rowsByGroup(all)
		b.Local = slices.Concat(c.core.Local, c.core.Remote)
		if ours, theirs := local[0][0], remote[0][0]; theirs < ours || theirs == ours && c.remoteComesFirst() {
			b.Local = slices.Concat(c.core.Remote, c.core.Local)
		}
		return cmp.Or(checkHigh(c.core.Local, local), checkHigh(c.core.Remote, remote))
	})
}

func checkHigh(group []int32, rows [][]int) error {
	if odd := slices.IndexFunc(rows, func(row []int) bool { return row[0] != rows[0][0] }); odd >= 0 {
		return errs.New(errs.ErrMismatch, "world ranks %d and %d are in one group, but differ in high", group[0], group[odd])
	}
	return nil
}
