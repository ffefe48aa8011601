package algorithm

import "math/bits"

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

// cube folds any number of ranks onto the p′ corners of a hypercube, in rank
// order. Each of the first corners stands for two adjacent ranks: a host, which
// acts for both, and its guest.
type cube struct {
	corners int
	pairs   int // corners that stand for two ranks
	favored int // a rank that is never a guest
}

func newCube(size, favored int) cube {
	corners := floorPowerOfTwo(size)
	return cube{corners, size - corners, favored}
}

// corner returns the corner that stands for rank.
func (c cube) corner(rank int) int { return max(rank/2, rank-c.pairs) }

// first returns the lowest rank of a corner, and for c.corners the size.
func (c cube) first(corner int) int { return corner + min(corner, c.pairs) }

// host returns the rank that acts for a corner.
func (c cube) host(corner int) int {
	if corner == c.corner(c.favored) {
		return c.favored
	}
	return c.first(corner)
}

// paired reports whether rank shares its corner, which is then with rank^1.
func (c cube) paired(rank int) bool { return rank < 2*c.pairs }

func (c cube) isGuest(rank int) bool { return c.host(c.corner(rank)) != rank }

// across returns the host of the corner that differs from rank's in one bit.
func (c cube) across(rank, bit int) int { return c.host(c.corner(rank) ^ bit) }

// bits returns the value of each bit of a corner's number, lowest first.
func (c cube) bits() []int {
	var values []int
	for bit := 1; bit < c.corners; bit *= 2 {
		values = append(values, bit)
	}
	return values
}

// foldIn has a guest hand its operand to its host. On a host it returns the
// operand of the whole corner, which it puts in work if there is a guest.
func (p *plan) foldIn(c cube, operand ref, work workspace) ref {
	switch {
	case c.isGuest(p.Rank):
		p.Send(p.Rank^1, operand)
	case c.paired(p.Rank):
		both := work(0, operand.Bytes)
		p.absorb(p.Rank^1, both, operand)
		return both
	}
	return operand
}

// foldOut has a host hand the result to its guest.
func (p *plan) foldOut(c cube, result ref) {
	switch {
	case c.isGuest(p.Rank):
		p.Receive(p.Rank^1, result)
	case c.paired(p.Rank):
		p.Send(p.Rank^1, result)
	}
}

// workspace says where a rank keeps its partial result for a range of the
// vector being reduced.
type workspace func(offset, bytes int) ref

// nestedScratch is a workspace just large enough for the first range asked of
// it, within which all later ones must lie.
func (p *plan) nestedScratch() workspace {
	var room ref
	start := -1
	return func(offset, bytes int) ref {
		if start < 0 {
			room, start = p.Scratch(bytes), offset
		}
		return room.Slice(offset-start, bytes)
	}
}

// extent is a range of the vector being reduced, wherever that is kept.
type extent struct{ offset, bytes int }

// halving is one round of recursive halving: a host keeps half of the parts
// that it has, and gives its peer the other half.
type halving struct {
	bit, peer   int
	kept, given extent
}

// halvings returns this host's rounds over a vector of one part for each
// corner, crossing the cube along the given bits in turn.
func (p *plan) halvings(c cube, at partition, bits []int) []halving {
	rounds := make([]halving, len(bits))
	first, end := 0, c.corners
	for i, bit := range bits {
		middle := (first + end) / 2
		kept := extent{at(first), at(middle) - at(first)}
		given := extent{at(middle), at(end) - at(middle)}
		if c.corner(p.Rank)&bit == 0 {
			end = middle
		} else {
			kept, given, first = given, kept, middle
		}
		rounds[i] = halving{bit, c.across(p.Rank, bit), kept, given}
	}
	return rounds
}

// halve carries out the rounds on a whole vector, and returns the one part
// that is left, fully reduced. The last round's result goes to last.
func (p *plan) halve(rounds []halving, held ref, work, last workspace) ref {
	start := 0
	for i, round := range rounds {
		if i == len(rounds)-1 {
			work = last
		}
		dst := work(round.kept.offset, round.kept.bytes)
		p.Send(round.peer, held.Slice(round.given.offset-start, round.given.bytes))
		p.absorb(round.peer, dst, held.Slice(round.kept.offset-start, round.kept.bytes))
		held, start = dst, round.kept.offset
	}
	return held
}
