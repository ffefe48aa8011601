package mpi

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/errs"
)

// ballot is what some ranks bring to a constructor or helper. Merging every
// member's gives all of them one answer, so that a bad argument on one rank is an
// error everywhere and not a hang.
type ballot struct {
	// refusal, if not nil, is why the call cannot go on.
	refusal error
	// terms is what the ranks must have passed alike, in words.
	terms string
	// worldRank and context are those of the first rank.
	worldRank int32
	context   uint64
	// rows is the encoded row of each rank that has one.
	rows []byte
}

func appendInts(to []byte, ints ...int) []byte {
	to = binary.AppendUvarint(to, uint64(len(ints)))
	for _, n := range ints {
		to = binary.AppendVarint(to, int64(n))
	}
	return to
}

// cutInts undoes appendInts. Only ranks of this job write what it reads.
func cutInts(encoded []byte) (ints []int, rest []byte) {
	count, width := binary.Uvarint(encoded)
	ints, rest = make([]int, count), encoded[width:]
	for i := range ints {
		n, width := binary.Varint(rest)
		ints[i], rest = int(n), rest[width:]
	}
	return ints, rest
}

func (b ballot) encode() []byte {
	class, text := -1, b.terms
	if b.refusal != nil {
		class = int(errs.RefusalCode(b.refusal))
		text = b.refusal.Error()
	}
	return append(append(appendInts(nil, class, int(b.worldRank), int(b.context), len(text)), text...), b.rows...)
}

func decodeBallot(encoded []byte) ballot {
	header, rest := cutInts(encoded)
	b := ballot{worldRank: int32(header[1]), context: uint64(header[2]), terms: string(rest[:header[3]]), rows: rest[header[3]:]}
	if class := header[0]; class >= 0 {
		b.refusal = errs.New(errs.Code(class).Class(), "%s", b.terms)
	}
	return b
}

func mergeBallots(lower, higher []byte) []byte {
	a, b := decodeBallot(lower), decodeBallot(higher)
	switch {
	case a.refusal != nil:
		return lower
	case b.refusal != nil:
		return higher
	case a.terms != b.terms:
		return ballot{refusal: errs.New(errs.ErrMismatch, "world rank %d called %s, but world rank %d called %s",
			a.worldRank, a.terms, b.worldRank, b.terms)}.encode()
	}
	return slices.Concat(lower, b.rows)
}

// vote merges the ballots of all members, of both groups if there are two. It
// fails on all of them if one has a refusal, or if their terms differ.
func (c *Comm) vote(mine ballot) (ballot, error) {
	own := mine.refusal
	mine.worldRank = c.core.Local[c.core.Rank]
	if own != nil {
		mine.refusal = fmt.Errorf("world rank %d cannot take part: %w", mine.worldRank, own)
	}
	merged, err := c.core.Combine(mine.encode(), mergeBallots)
	if err != nil {
		return ballot{}, err
	}
	if own != nil {
		return ballot{}, own
	}
	all := decodeBallot(merged)
	return all, all.refusal
}

// rowsByGroup decodes a vote's rows, given that every member brought one.
func (c *Comm) rowsByGroup(all ballot) (local, remote [][]int) {
	rows := make([][]int, c.Size()+c.RemoteSize())
	for i := range rows {
		rows[i], all.rows = cutInts(all.rows)
	}
	if c.remoteComesFirst() {
		return rows[c.RemoteSize():], rows[:c.RemoteSize()]
	}
	return rows[:c.Size()], rows[c.Size():]
}

// remoteComesFirst orders the groups of an intercommunicator, as both see it.
func (c *Comm) remoteComesFirst() bool { return c.IsInter() && c.core.Remote[0] < c.core.Local[0] }
