package datatype

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/mica-mpi/mica/internal/typesig"
)

// A builder gathers the blocks of a derived type, and the first error in them.
type builder struct {
	constructor string
	err         error

	size, first  int
	bounds, data interval
	resized      bool
	alignment    int
	parts        []part
	kinds        []typesig.Repetition
	// content is that of the blocks with data. A type with none falls back on
	// declared, so that operators judge Contiguous(0, t) as they judge t.
	content, declared typesig.Content
}

// place adds count blocks of blockLen elements, the first block displ bytes from
// the origin and the rest stride bytes apart.
func (b *builder) place(elem *Type, displ, blockLen, count, stride int) {
	b.declared = b.declared.Join(*elem.content())
	if count == 0 || blockLen == 0 || elem.size == 0 && !elem.resized {
		return
	}
	lastBlock, lastElement := b.mul(count-1, stride), b.mul(blockLen-1, elem.extent())
	origins := b.sweep(interval{displ, displ}, b.sweep(fromZeroTo(lastBlock), fromZeroTo(lastElement)))
	bounds := b.sweep(elem.bounds, origins)
	switch {
	case !b.resized && (elem.resized || b.size == 0):
		b.bounds, b.resized = bounds, elem.resized
	case b.resized == elem.resized:
		b.bounds = b.bounds.union(bounds)
	}
	if elem.size == 0 {
		return
	}

	data, first := b.sweep(elem.data, origins), b.add(displ, elem.first)
	if b.size == 0 {
		b.data, b.first = data, first
	}
	b.data = b.data.union(data)
	b.size = b.add(b.size, b.mul(count, b.mul(blockLen, elem.size)))
	if b.err != nil {
		return
	}
	b.alignment = max(b.alignment, elem.alignment)
	b.content = b.content.Join(*elem.content())
	b.kinds = typesig.AppendRepetition(b.kinds, typesig.Repetition{Of: elem.content().Sequence, Count: count * blockLen})
	b.parts = appendPart(b.parts, first-b.first, loop(count, stride, loop(blockLen, elem.extent(), elem.layout)))
}

func fromZeroTo(displ int) interval { return interval{min(displ, 0), max(displ, 0)} }

// sweep returns what an interval covers as its origin moves over origins.
func (b *builder) sweep(i, origins interval) interval {
	return interval{b.add(i.low, origins.low), b.add(i.high, origins.high)}
}

func (b *builder) resize(lowerBound, extent int) {
	b.bounds, b.resized = interval{lowerBound, b.add(lowerBound, extent)}, true
}

// align rounds a natural extent up to the strictest alignment.
func (b *builder) align() {
	if !b.resized && b.size > 0 {
		padding := (b.bounds.low - b.bounds.high) & (b.alignment - 1)
		b.bounds.high = b.add(b.bounds.high, padding)
	}
}

// finish returns the type, named for its constructor and the formatted arguments.
func (b *builder) finish(format string, args ...any) *Type {
	if !b.bounds.lengthFits() || !b.data.lengthFits() {
		b.overflow()
	}
	if b.err != nil {
		return &Type{err: b.err, name: nilType.name}
	}
	t := &Type{
		size: b.size, first: b.first, bounds: b.bounds, data: b.data, resized: b.resized, alignment: b.alignment,
		layout: list(b.parts),
		name:   b.constructor + "(" + fmt.Sprintf(format, args...) + ")",
	}
	*t.content() = b.content
	if b.size == 0 {
		*t.content() = b.declared
	}
	t.content().Sequence, t.content().Mismatch = typesig.Concat(b.kinds), nil
	return t.seal()
}

// seal completes a type. It works out contiguousCount once, for the fast paths.
func (t *Type) seal() *Type {
	t.carryMap()
	if t.size > 0 && t.layout.isRun() {
		t.contiguousCount = 1
		if t.size == t.extent() {
			t.contiguousCount = math.MaxInt
		}
	}
	return t
}

func (b *builder) overflow() { b.fail("its size or span exceeds %d bytes", math.MaxInt) }

func (b *builder) add(x, y int) int {
	sum := x + y
	if (sum > x) != (y > 0) {
		b.overflow()
	}
	return sum
}

// mul returns x × y, where x or y may be negative.
func (b *builder) mul(x, y int) int {
	if _, ok := product(max(x, -x), max(y, -y)); !ok {
		b.overflow()
	}
	return x * y
}

// product returns x × y for natural numbers, and whether that fits in an int.
func product(x, y int) (int, bool) {
	high, low := bits.Mul(uint(x), uint(y))
	return int(low), high == 0 && low <= math.MaxInt
}
