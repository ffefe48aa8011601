package model

type event struct {
	time  float64
	order int // breaks ties
	step  int32
	phase phase
}

func (e *event) before(other *event) bool {
	return e.time < other.time || e.time == other.time && e.order < other.order
}

// events is a binary heap. Most of a simulation's time is spent here, and container/heap
// would call through an interface for each comparison.
type events []event

func (h *events) add(e event) {
	*h = append(*h, e)
	h.raise(len(*h)-1, e)
}

// raise puts e in the hole at i, or above.
func (h *events) raise(i int, e event) {
	all := *h
	for ; i > 0 && e.before(&all[(i-1)/2]); i = (i - 1) / 2 {
		all[i] = all[(i-1)/2]
	}
	all[i] = e
}

func (h *events) next() event {
	all := *h
	first, last, hole := all[0], len(all)-1, 0
	for child := 1; child < last; child = 2*hole + 1 {
		if child+1 < last && all[child+1].before(&all[child]) {
			child++
		}
		all[hole], hole = all[child], child
	}
	h.raise(hole, all[last])
	*h = all[:last]
	return first
}
