package schedule

import "slices"

// edge makes one step wait for another. Edges sort by the earlier step, then
// by the later.
type edge uint64

func newEdge(from, to StepID) edge { return edge(from)<<32 | edge(to) }
func (e edge) from() StepID        { return StepID(e >> 32) }
func (e edge) to() StepID          { return StepID(e) }

// boundary is a place at which some step's range starts or ends.
type boundary struct {
	buffer int // the block and the area
	offset int
}

func compareBoundaries(a, b boundary) int {
	if a.buffer != b.buffer {
		return a.buffer - b.buffer
	}
	return a.offset - b.offset
}

// bounds returns the two ends of r, and whether steps can conflict over it.
func bounds(r Ref) (start, end boundary, writable bool) {
	buffer := r.Block<<8 | int(r.Area)
	return boundary{buffer, r.Offset}, boundary{buffer, r.Offset + r.Bytes}, r.Area != Input && r.Bytes > 0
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
	boundaries := make([]boundary, 0, 4*len(steps))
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
	last := first + 1
	for m.boundaries[last] != end {
		last++
	}
	return m.cells[first:last]
}

// appendHazards appends the edges that make steps act on memory as if they ran
// in order: a read waits for the last write, and a write for the reads since
// the last write or, failing any, for that write.
func appendHazards(edges []edge, steps []Step) []edge {
	m := newMemory(steps)
	edges = slices.Grow(edges, 2*len(steps))
	for i := range steps {
		id, step := StepID(i), &steps[i]
		waitFor := func(earlier StepID) {
			if earlier != id {
				edges = append(edges, newEdge(earlier, id))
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
	slices.Sort(edges)
	edges = slices.Compact(edges)
	s.successors = make([]StepID, len(edges))
	for i, e := range edges {
		from := &s.steps[e.from()]
		if from.endSuccessor == 0 {
			from.firstSuccessor = int32(i)
		}
		from.endSuccessor = int32(i + 1)
		s.successors[i] = e.to()
		s.steps[e.to()].Prerequisites++
	}
	// Sends start first, so that the rest is done while they travel.
	for _, sends := range []bool{true, false} {
		for i := range s.steps {
			if s.steps[i].Prerequisites == 0 && (s.steps[i].Kind == Send) == sends {
				s.initial = append(s.initial, StepID(i))
			}
		}
	}
}
