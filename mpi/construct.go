package mpi

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/ulfm"
)

// newLayout is a new communicator, as far as it has been worked out.
type newLayout struct {
	comm.Layout
	topology *topology
}

// construct runs a constructor. layOut fills in the groups and the topology, and
// leaves Local empty on a rank that gets no communicator. It calls agree exactly
// once, with this rank's contribution; other ranks may be waiting there.
func (c *Comm) construct(call calls.ID, info []Info, layOut func(b *newLayout, agree agreeFunc) error) (_ *Comm, err error) {
	if err := c.enter(call); err != nil {
		return nil, c.wrap(call, err)
	}
	var b newLayout
	if failures := c.core.Failures; failures != nil {
		b.Origins = []ulfm.ID{failures.NextOrigin()}
		defer func() { err = c.endConstructor(call, b.Origins[0], err) }()
	}
	name := call.String()
	c.core.Constructing.Store(&name)
	defer c.core.Constructing.Store(nil)
	if check := c.core.CheckConstructor; check != nil {
		if err := check(name); err != nil {
			return nil, c.wrap(call, err)
		}
	}
	rank := c.session.rank
	defer rank.Matcher.ExpectContext()()
	err = layOut(&b, func(mine contribution) (contribution, error) {
		if mine.refusal == nil {
			b.Params, mine.refusal = rank.ParamsWith(mergeInfo(info))
		}
		mine.arguments, mine.context = name+mine.arguments, rank.NewContext()
		all, err := c.agree(mine)
		b.Context = all.context
		return all, err
	})
	if err != nil || len(b.Local) == 0 {
		return nil, c.wrap(call, err)
	}
	b.Rank = slices.Index(b.Local, c.core.Local[c.core.Rank])
	table, err := rank.NewComm(b.Layout, call.Label()+"-"+strconv.FormatUint(b.Context, 16))
	if err != nil {
		return nil, c.wrap(call, err)
	}
	made := c.session.newComm(table)
	made.topology = b.topology
	return made, nil
}

// agreeFunc is Comm.agree, and settles the new communicator's context and parameters.
type agreeFunc func(mine contribution) (all contribution, err error)

// Dup returns a communicator with c's groups and topology, whose messages never
// mix with c's. Its components are chosen afresh, by the session's parameters and
// info; c's own Info is not inherited.
//
// Like every constructor, Dup is collective over c, and a bad argument on one rank
// gives every rank an error. Release the result with [Comm.Free].
func (c *Comm) Dup(info ...Info) (*Comm, error) {
	return c.construct(calls.Dup, info, func(b *newLayout, agree agreeFunc) error {
		b.Local, b.Remote, b.Topology, b.topology = c.core.Local, c.core.Remote, c.core.Topology, c.topology
		_, err := agree(contribution{})
		return err
	})
}

// Split returns a communicator of the ranks that passed this rank's color, ordered
// by key and then by their rank in c. A color is not negative, or else it is
// [Undefined], which gives nil. On an intercommunicator each color joins its ranks
// in the two groups, and gives nil if either group has none.
func (c *Comm) Split(color, key int, info ...Info) (*Comm, error) {
	return c.construct(calls.Split, info, func(b *newLayout, agree agreeFunc) error {
		var mine contribution
		if color < 0 && color != Undefined {
			mine.refusal = errs.New(errs.ErrArg, "color %d is negative and is not Undefined", color)
		}
		_, _, err := c.divide(b, agree, mine, color, key, 0)
		return err
	})
}

// SplitShared is a [Comm.Split] in which each node is a color.
func (c *Comm) SplitShared(key int, info ...Info) (*Comm, error) {
	return c.construct(calls.SplitShared, info, func(b *newLayout, agree agreeFunc) error {
		job := c.session.rank.Job
		_, _, err := c.divide(b, agree, contribution{}, job.Node(job.Rank), key, 0)
		return err
	})
}

// Create returns a communicator of group, in its order, or nil on a rank outside
// it. group is a part of c's own. Its members must all pass the same; other ranks
// may pass a disjoint or an empty one. On an intercommunicator each side passes a
// part of its own group, and the result is nil if either is empty.
func (c *Comm) Create(group Group, info ...Info) (*Comm, error) {
	return c.construct(calls.Create, info, func(b *newLayout, agree agreeFunc) error {
		var mine contribution
		if outside := group.Difference(c.Group()); outside.Size() > 0 {
			mine.refusal = errs.New(errs.ErrArg, "the group has world rank %d, which is not in this rank's group of %s", outside.ranks[0], c.Name())
		}
		color, key := 0, slices.Index(group.ranks, c.core.Local[c.core.Rank])
		if key < 0 {
			color = Undefined
		} else if !c.IsInter() {
			color = int(group.ranks[0])
		}
		local, remote, err := c.divide(b, agree, mine, color, key, fingerprint(group.ranks))
		return cmp.Or(err, checkSameGroup(local), checkSameGroup(remote))
	})
}

// member is a rank that has asked for this rank's color.
type member struct {
	worldRank int32
	key       int
	extra     int
}

// divide gives b the ranks of this rank's color, and returns them in order, each
// with the extra value that it passed.
func (c *Comm) divide(b *newLayout, agree agreeFunc, mine contribution, color, key, extra int) (local, remote []member, err error) {
	mine.rows = appendInts(nil, color, key, extra)
	all, err := agree(mine)
	if err != nil || color == Undefined {
		return nil, nil, err
	}
	localRows, remoteRows := c.rowsByGroup(all)
	local, remote = membersOfColor(c.core.Local, localRows, color), membersOfColor(c.core.Remote, remoteRows, color)
	if len(remote) > 0 || !c.IsInter() {
		b.Local, b.Remote = worldRanks(local), worldRanks(remote)
	}
	return local, remote, nil
}

func membersOfColor(group []int32, rows [][]int, color int) (found []member) {
	for rank, row := range rows {
		if row[0] == color {
			found = append(found, member{group[rank], row[1], row[2]})
		}
	}
	slices.SortStableFunc(found, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	return found
}

func worldRanks(members []member) []int32 {
	ranks := slices.Grow([]int32(nil), len(members))
	for _, m := range members {
		ranks = append(ranks, m.worldRank)
	}
	return ranks
}

// checkSameGroup confirms that each member passed Create the group that they make up.
func checkSameGroup(members []member) error {
	ranks := worldRanks(members)
	actual := fingerprint(ranks)
	for _, m := range members {
		if m.extra != actual {
			return errs.New(errs.ErrMismatch, "world rank %d passed a group that not all of its members passed", m.worldRank)
		}
	}
	return nil
}

// fingerprint hashes a list, alike in every process.
func fingerprint[T int | int32](list []T) int {
	hash := uint64(len(list))
	for _, n := range list {
		hash = (hash + uint64(n) + 1) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	return int(hash)
}
