package mpi

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/errs"
)

// contribution is what some ranks bring to a constructor or helper. Merging every
// member's gives all of them one answer, so that a bad argument on one rank is an
// error everywhere and not a hang.
type contribution struct {
	// refusal, if not nil, is why the call cannot go on.
	refusal error
	// arguments is what the ranks must have passed alike, in words.
	arguments string
	// worldRank and context are those of the first rank.
	worldRank int32
	context   uint64
	// rows is the encoded row of each rank that has one.
	rows []byte
}

func appendInts(to []byte, ints ...int) []byte {
	to = binary.AppendUvarint(slices.Grow(to, 1+2*len(ints)), uint64(len(ints)))
	for _, n := range ints {
		to = binary.AppendVarint(to, int64(n))
	}
	return to
}

// cutInts undoes appendInts, and appends the numbers to ints. Only ranks of this job
// write what it reads.
func cutInts(ints []int, encoded []byte) (_ []int, rest []byte) {
	count, width := binary.Uvarint(encoded)
	ints, rest = slices.Grow(ints, int(count)), encoded[width:]
	for range count {
		n, width := binary.Varint(rest)
		ints, rest = append(ints, int(n)), rest[width:]
	}
	return ints, rest
}

func (b contribution) encode() []byte {
	class, text := -1, b.arguments
	if b.refusal != nil {
		class = int(errs.RefusalCode(b.refusal))
		text = b.refusal.Error()
	}
	const usualHeaderBytes = 16
	encoded := make([]byte, 0, usualHeaderBytes+len(text)+len(b.rows))
	return append(append(appendInts(encoded, class, int(b.worldRank), int(b.context), len(text)), text...), b.rows...)
}

func decodeContribution(encoded []byte) contribution {
	header, rest := cutInts(make([]int, 0, 4), encoded)
	b := contribution{worldRank: int32(header[1]), context: uint64(header[2]), arguments: string(rest[:header[3]]), rows: rest[header[3]:]}
	if class := header[0]; class >= 0 {
		b.refusal = errs.New(errs.Code(class).Class(), "%s", b.arguments)
	}
	return b
}

func mergeContributions(lower, higher []byte) []byte {
	a, b := decodeContribution(lower), decodeContribution(higher)
	switch {
	case a.refusal != nil:
		return lower
	case b.refusal != nil:
		return higher
	case a.arguments != b.arguments:
		return contribution{refusal: errs.New(errs.ErrMismatch, "world rank %d called %s, but world rank %d called %s",
			a.worldRank, a.arguments, b.worldRank, b.arguments)}.encode()
	}
	return append(lower, b.rows...)
}

// agree merges the contributions of all members, of both groups if there are two. It
// fails on all of them if one has a refusal, or if their arguments differ.
func (c *Comm) agree(mine contribution) (contribution, error) { return c.agreeBy(c.core.Combine, mine) }

// agreeBy is agree among the ranks that combine reaches.
func (c *Comm) agreeBy(combine func([]byte, func(lower, higher []byte) []byte) ([]byte, error), mine contribution) (contribution, error) {
	own := mine.refusal
	mine.worldRank = c.core.Local[c.core.Rank]
	if own != nil {
		mine.refusal = fmt.Errorf("world rank %d cannot take part: %w", mine.worldRank, own)
	}
	merged, err := combine(mine.encode(), mergeContributions)
	if err != nil {
		return contribution{}, err
	}
	if own != nil {
		return contribution{}, own
	}
	all := decodeContribution(merged)
	return all, all.refusal
}

// rowsByGroup decodes the merged rows, given that every member brought one.
func (c *Comm) rowsByGroup(all contribution) (local, remote [][]int) {
	rows := make([][]int, c.Size()+c.RemoteSize())
	ints := make([]int, 0, 3*len(rows)) // holds the rows, one after another
	for i := range rows {
		first := len(ints)
		ints, all.rows = cutInts(ints, all.rows)
		rows[i] = ints[first:]
	}
	if c.remoteComesFirst() {
		return rows[c.RemoteSize():], rows[:c.RemoteSize()]
	}
	return rows[:c.Size()], rows[c.Size():]
}

// remoteComesFirst orders the groups of an intercommunicator, as both see it.
func (c *Comm) remoteComesFirst() bool { return c.IsInter() && c.core.Remote[0] < c.core.Local[0] }
