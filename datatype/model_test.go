package datatype_test

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/datatype"
)

// A model is a type map written out byte by byte, beside the Type it describes.
type model struct {
	t      *datatype.Type
	displs []int  // of each packed byte
	kinds  string // one letter for each packed byte
	// lows and highs are the bounds of every element placed; marks those of the
	// elements with explicit bounds.
	lows, highs, lowMarks, highMarks []int
	alignment                        int
}

func goModel[T any](kinds string, alignment int) model {
	m := model{t: datatype.For[T](), kinds: kinds, lows: []int{0}, highs: []int{len(kinds)}, alignment: alignment}
	for i := range len(kinds) {
		m.displs = append(m.displs, i)
	}
	return m
}

type padded struct {
	A int16
	B float32
}

var leaves = []model{
	goModel[uint8]("b", 1),
	goModel[int16]("ss", 2),
	goModel[float32]("ffff", 4),
	goModel[float64]("dddddddd", 8),
	goModel[[3]int16]("ssssss", 2),
	goModel[complex128](strings.Repeat("z", 16), 8),
	goModel[padded]("ssbbffff", 4),
}

func (m model) bounds() (low, high int) {
	switch {
	case m.lowMarks != nil:
		return slices.Min(m.lowMarks), slices.Max(m.highMarks)
	case m.lows != nil:
		return slices.Min(m.lows), slices.Max(m.highs)
	}
	return 0, 0
}

func (m model) extent() int {
	low, high := m.bounds()
	return high - low
}

// add appends count elements, the first at displ.
func (m *model) add(elem model, displ, count int) {
	low, high := elem.bounds()
	for i := range count {
		origin := displ + i*(high-low)
		for _, d := range elem.displs {
			m.displs = append(m.displs, origin+d)
		}
		m.kinds += elem.kinds
		m.alignment = max(m.alignment, elem.alignment)
		if elem.lowMarks != nil {
			m.lowMarks, m.highMarks = append(m.lowMarks, origin+low), append(m.highMarks, origin+high)
		} else if elem.displs != nil {
			m.lows, m.highs = append(m.lows, origin+low), append(m.highs, origin+high)
		}
	}
}

type chooser struct{ *rand.Rand }

func seeded(seed int) chooser { return chooser{rand.New(rand.NewPCG(uint64(seed), 7))} }

func (c chooser) between(low, high int) int { return low + c.IntN(high-low+1) }

// count is small, and now and then 0.
func (c chooser) count() int { return (c.IntN(19) + 5) / 6 }

func (c chooser) model(depth int) (m model) {
	if depth == 0 {
		return leaves[c.IntN(len(leaves))]
	}
	elem := c.model(c.IntN(depth))
	inBytes, unit := c.IntN(2) == 0, 1
	if !inBytes {
		unit = elem.extent()
	}
	switch c.IntN(6) {
	case 0:
		count := c.count()
		m.add(elem, 0, count)
		m.t = datatype.Contiguous(count, elem.t)
	case 1:
		count, blockLen, stride := c.count(), c.count(), c.between(-3, 9)
		for i := range count {
			m.add(elem, i*stride*unit, blockLen)
		}
		if m.t = datatype.Vector(count, blockLen, stride, elem.t); inBytes {
			m.t = datatype.HVector(count, blockLen, stride, elem.t)
		}
	case 2:
		var lens, displs []int
		for i := range c.count() {
			lens, displs = append(lens, c.count()), append(displs, c.between(-2, 8))
			m.add(elem, displs[i]*unit, lens[i])
		}
		if m.t = datatype.Indexed(lens, displs, elem.t); inBytes {
			m.t = datatype.HIndexed(lens, displs, elem.t)
		}
	case 3:
		return c.structModel(depth)
	case 4:
		return c.subarrayModel(elem)
	default:
		low, extent := c.between(-8, 8), c.between(-20, 40)
		m.add(elem, 0, 1)
		m.t, m.lowMarks, m.highMarks = datatype.Resized(elem.t, low, extent), []int{low}, []int{low + extent}
	}
	return m
}

func (c chooser) structModel(depth int) (m model) {
	var lens, displs []int
	var types []*datatype.Type
	for i := range c.count() {
		field := c.model(c.IntN(depth))
		lens, displs, types = append(lens, c.count()), append(displs, 2*c.between(-2, 20)), append(types, field.t)
		m.add(field, displs[i], lens[i])
	}
	for m.lowMarks == nil && m.displs != nil && m.extent()%m.alignment != 0 {
		m.highs = append(m.highs, slices.Max(m.highs)+1)
	}
	m.t = datatype.Struct(lens, displs, types)
	return m
}

func (c chooser) subarrayModel(elem model) (m model) {
	var sizes, subsizes, starts []int
	total := 1
	for dim := range c.between(1, 3) {
		subsizes, starts = append(subsizes, c.count()), append(starts, c.IntN(2))
		sizes = append(sizes, starts[dim]+subsizes[dim]+c.IntN(2))
		total *= sizes[dim]
	}
	for cell := range total {
		inside := 1
		for dim, rest := len(sizes)-1, cell; dim >= 0; dim, rest = dim-1, rest/sizes[dim] {
			if i := rest%sizes[dim] - starts[dim]; i < 0 || i >= subsizes[dim] {
				inside = 0
			}
		}
		m.add(elem, cell*elem.extent(), inside)
	}
	m.t, m.lowMarks, m.highMarks = datatype.Subarray(sizes, subsizes, starts, elem.t), []int{0}, []int{total * elem.extent()}
	return m
}

// A sample is a Buffer over the shortest slice that holds it.
type sample struct {
	model  // of the whole buffer
	memory []byte
	buffer datatype.Buffer
}

func (c chooser) sample() (s sample) {
	elem := c.model(c.IntN(4))
	count := c.count()
	var all model
	if all.add(elem, 0, count); all.displs != nil && slices.Min(all.displs) < 0 {
		shift := -slices.Min(all.displs)
		moved := model{t: datatype.HIndexed([]int{1}, []int{shift}, elem.t)}
		moved.add(elem, shift, 1)
		elem = moved
	}
	s.t = elem.t
	s.add(elem, 0, count)
	if s.displs != nil {
		s.memory = c.bytes(slices.Max(s.displs) + 1)
	}
	s.buffer = datatype.View(s.memory, count, elem.t)
	return s
}

func (c chooser) bytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(c.Uint32())
	}
	return data
}

func (s sample) packed() []byte {
	packed := make([]byte, len(s.displs))
	for i, d := range s.displs {
		packed[i] = s.memory[d]
	}
	return packed
}

// unpacked returns what memory should be after data is stored from a packed offset.
func (s sample) unpacked(data []byte, offset int) []byte {
	memory := slices.Clone(s.memory)
	for i, b := range data {
		memory[s.displs[offset+i]] = b
	}
	return memory
}
