package algorithm

import "github.com/mica-mpi/mica/framework/coll/schedule"

type (
	ref    = schedule.Ref
	stepID = schedule.StepID
)

// signal is the payload of a message that only synchronizes.
var signal = ref{Area: schedule.Scratch}

// plan is one rank's schedule in the making.
type plan struct {
	schedule.Builder
	Shape
	tuning Tuning

	arrivals slots // operands that wait to be reduced
	partials slots // results that wait to be sent on
}

func input(bytes int) ref  { return ref{Area: schedule.Input, Bytes: bytes} }
func output(bytes int) ref { return ref{Area: schedule.Output, Bytes: bytes} }

// operand returns this rank's contribution to a reduction of the given size.
func (p *plan) operand(bytes int) ref {
	if p.InPlace {
		return output(bytes)
	}
	return input(bytes)
}

// ahead returns the rank at a distance, which may be negative, round the ring.
func (p *plan) ahead(distance int) int { return modulo(p.Rank+distance, p.Size) }

// remote returns the peer number of a rank of the remote group.
func (p *plan) remote(rank int) int { return p.Size + rank }

// absorb receives peer's partial result and sets dst to its combination with
// held, the lower rank's on the left. The message lands straight in dst unless
// something there may still be needed.
func (p *plan) absorb(peer int, dst, held ref) {
	arrival := dst
	if dst.Overlaps(held) || p.InPlace && dst.Area == schedule.Output {
		arrival = p.arrivals.take(p, dst.Bytes)
	}
	p.Receive(peer, arrival)
	result := dst
	if dst != held && dst.Overlaps(held) {
		result = arrival
	}
	if peer < p.Rank {
		p.Reduce(result, arrival, held)
	} else {
		p.Reduce(result, held, arrival)
	}
	p.Copy(dst, result)
}

// A set of slots grows to minSlots whatever their size, so that one can fill
// while another drains, and on to maxSlots while it fits a core's cache.
const (
	minSlots        = 2
	maxSlots        = 16
	slotBudgetBytes = 256 << 10
)

// slots is a few scratch ranges used in rotation. A step that fills one waits
// for the steps that read its last contents.
type slots struct {
	ranges     []ref
	totalBytes int
	reused     int
}

func (s *slots) take(p *plan, bytes int) ref {
	count := len(s.ranges)
	if s.reused == 0 && (count < minSlots || count < maxSlots && s.totalBytes+bytes <= slotBudgetBytes) {
		s.ranges = append(s.ranges, p.Scratch(bytes))
		s.totalBytes += bytes
		return s.ranges[count]
	}
	slot := &s.ranges[s.reused%count]
	s.reused++
	if slot.Bytes < bytes {
		*slot = p.Scratch(bytes)
	}
	return slot.Slice(0, bytes)
}

// window keeps at most limit of its steps in flight; 0 is no limit.
type window struct {
	limit int
	steps []stepID
}

func (w *window) admit(p *plan, step stepID) {
	if w.limit > 0 && len(w.steps) >= w.limit {
		p.After(step, w.steps[len(w.steps)-w.limit])
	}
	w.steps = append(w.steps, step)
}

func modulo(a, m int) int { return (a%m + m) % m }
