package schedule

import (
	"cmp"
	"slices"
)

// boundary is a place at which some step's range starts or ends.
type boundary struct {
	area          Area
	block, offset int
}

func compareBoundaries(a, b boundary) int {
	return cmp.Or(cmp.Compare(a.area, b.area), cmp.Compare(a.block, b.block), cmp.Compare(a.offset, b.offset))
}

// bounds returns the two ends of r, and whether steps can conflict over it.
func bounds(r Ref) (start, end boundary, writable bool) {
	return boundary{r.Area, r.Block, r.Offset}, boundary{r.Area, r.Block, r.Offset + r.Bytes},
		r.Area != Input && r.Bytes > 0
}

// cell is the history of the bytes between two adjacent boundaries, which
// every step touches either wholly or not at all.
type cell struct {
	written bool
	writer  StepID
	readers []StepID // since the last write
}

// memory is the writable areas, cut at every boundary. Cell i starts at
// boundary i.
type memory struct {
	boundaries []boundary
	cells      []cell
}

func newMemory(steps []Step) memory {
	var boundaries []boundary
	for i := range steps {
		for _, r := range [...]Ref{steps[i].Dst, steps[i].Src, steps[i].Right} {
			if start, end, writable := bounds(r); writable {
				boundaries = append(boundaries, start, end)
			}
		}
	}
	slices.SortFunc(boundaries, compareBoundaries)
	boundaries = slices.Compact(boundaries)
	return memory{boundaries, make([]cell, len(boundaries))}
}

func (m memory) cellsOf(r Ref) []cell {
	start, end, writable := bounds(r)
	if !writable {
		return nil
	}
	first, _ := slices.BinarySearchFunc(m.boundaries, start, compareBoundaries)
	last, _ := slices.BinarySearchFunc(m.boundaries, end, compareBoundaries)
	return m.cells[first:last]
}

// appendHazards appends the edges that make steps act on memory as if they ran
// in order: a read waits for the last write, and a write for the reads since
// the last write or, failing any, for that write.
func appendHazards(edges []edge, steps []Step) []edge {
	m := newMemory(steps)
	for i := range steps {
		id, step := StepID(i), &steps[i]
		waitFor := func(earlier StepID) {
			if earlier != id {
				edges = append(edges, edge{earlier, id})
			}
		}
		for _, read := range [...]Ref{step.Src, step.Right} {
			cells := m.cellsOf(read)
			for j := range cells {
				if cells[j].written {
					waitFor(cells[j].writer)
				}
				cells[j].readers = append(cells[j].readers, id)
			}
		}
		cells := m.cellsOf(step.Dst)
		for j, c := range cells {
			for _, reader := range c.readers {
				waitFor(reader)
			}
			if c.written && len(c.readers) == 0 {
				waitFor(c.writer)
			}
			cells[j] = cell{written: true, writer: id, readers: c.readers[:0]}
		}
	}
	return edges
}

// link turns edges, which may repeat, into counts of prerequisites and lists
// of successors.
func (s *Schedule) link(edges []edge) {
	slices.SortFunc(edges, func(a, b edge) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	})
	edges = slices.Compact(edges)
	s.successors = make([]StepID, len(edges))
	for i, e := range edges {
		from := &s.steps[e.from]
		if from.endSuccessor == 0 {
			from.firstSuccessor = int32(i)
		}
		from.endSuccessor = int32(i + 1)
		s.successors[i] = e.to
		s.steps[e.to].Prerequisites++
	}
	for i := range s.steps {
		if s.steps[i].Prerequisites == 0 {
			s.initial = append(s.initial, StepID(i))
		}
	}
}
