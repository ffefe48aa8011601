package mpi

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/errs"
)

// Group is an ordered set of a job's ranks, from which [Comm.Create] makes a
// communicator. It is an immutable value with nothing to free, and its methods do
// not communicate. The zero Group is empty.
type Group struct {
	ranks []int32 // in the world
	self  int32   // this rank in the world; it has meaning only if there are ranks
}

// Group returns this rank's group, which is empty if c is nil.
func (c *Comm) Group() Group {
	if c.isNil() {
		return Group{}
	}
	return Group{c.core.Local, c.core.Local[c.core.Rank]}
}

// RemoteGroup returns an intercommunicator's other group, or else an empty one.
func (c *Comm) RemoteGroup() Group {
	if c.isNil() {
		return Group{}
	}
	return Group{c.core.Remote, c.core.Local[c.core.Rank]}
}

// Size returns the number of members.
func (g Group) Size() int { return len(g.ranks) }

// Rank returns this rank's number in g, or [Undefined] if it is no member.
func (g Group) Rank() int { return g.rankOf(g.self) }

// rankOf returns a world rank's number in g, or Undefined. It needs no search for a
// member of an evenly spaced group, such as the world or a row or column of a grid.
func (g Group) rankOf(worldRank int32) int {
	if g.Size() >= 2 {
		guess := int((worldRank - g.ranks[0]) / (g.ranks[1] - g.ranks[0]))
		if uint(guess) < uint(g.Size()) && g.ranks[guess] == worldRank {
			return guess
		}
	}
	if rank := slices.Index(g.ranks, worldRank); rank >= 0 {
		return rank
	}
	return Undefined
}

// Incl returns the members with those ranks in g, in the order given. A rank that
// is outside g or repeated is [ErrRank].
func (g Group) Incl(ranks ...int) (Group, error) { return g.pick("Incl", ranks) }

// Excl returns g without the members that [Group.Incl] would pick.
func (g Group) Excl(ranks ...int) (Group, error) {
	picked, err := g.pick("Excl", ranks)
	if err != nil {
		return Group{}, err
	}
	return g.Difference(picked), nil
}

func (g Group) pick(call string, ranks []int) (Group, error) {
	picked, taken := Group{self: g.self}, make([]bool, g.Size())
	for _, rank := range ranks {
		if err := g.checkRank(call, rank); err != nil {
			return Group{}, err
		}
		if taken[rank] {
			return Group{}, errs.New(errs.ErrRank, "mpi: %s: rank %d is given twice", call, rank)
		}
		picked.ranks, taken[rank] = append(picked.ranks, g.ranks[rank]), true
	}
	return picked, nil
}

func (g Group) checkRank(call string, rank int) error {
	if uint(rank) >= uint(g.Size()) {
		return errs.New(errs.ErrRank, "mpi: %s: rank %d is outside [0, %d)", call, rank, g.Size())
	}
	return nil
}

// Union returns the members of g, and then those of other that are not in g.
func (g Group) Union(other Group) Group {
	if g.Size() == 0 {
		return other
	}
	return Group{slices.Concat(g.ranks, other.Difference(g).ranks), g.self}
}

// Intersection returns the members of g that are in other, in g's order.
func (g Group) Intersection(other Group) Group { return g.filter(other, true) }

// Difference returns the members of g that are not in other, in g's order.
func (g Group) Difference(other Group) Group { return g.filter(other, false) }

func (g Group) filter(other Group, keepShared bool) Group {
	rankOf := other.lookup(g.Size())
	return Group{slices.DeleteFunc(slices.Clone(g.ranks), func(worldRank int32) bool {
		return (rankOf(worldRank) != Undefined) != keepShared
	}), g.self}
}

// lookup returns the cheapest form of rankOf for that many calls.
func (g Group) lookup(calls int) func(worldRank int32) int {
	const searchesPerMap = 64 // cost about as much as building one
	if calls <= searchesPerMap {
		return g.rankOf
	}
	index := make(map[int32]int, g.Size())
	for rank, worldRank := range g.ranks {
		index[worldRank] = rank
	}
	return func(worldRank int32) int {
		if rank, member := index[worldRank]; member {
			return rank
		}
		return Undefined
	}
}

// TranslateRanks returns the rank in other of each of g's ranks, or [Undefined]
// for one that is no member. [ProcNull] stays ProcNull.
func (g Group) TranslateRanks(ranks []int, other Group) ([]int, error) {
	rankOf, translated := other.lookup(len(ranks)), slices.Clone(ranks)
	for i, rank := range ranks {
		if rank == ProcNull {
			continue
		}
		if err := g.checkRank("TranslateRanks", rank); err != nil {
			return nil, err
		}
		translated[i] = rankOf(g.ranks[rank])
	}
	return translated, nil
}

// Equal reports whether the groups have the same members in the same order.
func (g Group) Equal(other Group) bool { return slices.Equal(g.ranks, other.ranks) }

// Similar reports whether the groups have the same members, in any order.
func (g Group) Similar(other Group) bool {
	return g.Size() == other.Size() && g.Difference(other).Size() == 0
}

// String lists the members' world ranks.
func (g Group) String() string { return fmt.Sprint(g.ranks) }
