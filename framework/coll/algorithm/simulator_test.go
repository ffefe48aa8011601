package algorithm_test

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// position returns where, among all ranks, a peer of the rank at r is.
func position(s *schedule.Scalars, r, peer int) int {
	start := r - s.Rank
	switch {
	case peer < s.Size:
		return start + peer
	case start == 0:
		return peer
	}
	return peer - s.Size
}

type stepAt struct {
	rank int
	id   schedule.StepID
}

type envelope struct{ from, to, tag int }

// transfer is a message of which at least one end has started.
type transfer struct {
	send, receive *stepAt
	eager         bool
	payload       []byte // of an eager message
}

// simulator runs all ranks' schedules on one goroutine, in a random order among
// those that an executor may take. Each send is eager or synchronous at random.
// It panics at a fault.
type simulator struct {
	*scenario
	schedules []*schedule.Schedule
	scratch   [][]byte
	waiting   [][]int32 // prerequisites left, or -1 once complete
	transfers map[envelope]*transfer
	events    []func()
}

// simulate runs a job and compares its outputs with the oracle's.
func simulate(j *scenario, a *algorithm.Algorithm, tuning algorithm.Tuning) error {
	if err := execute(j, a, tuning); err != nil {
		return err
	}
	for r, rank := range j.ranks {
		for block, want := range rank.want {
			if got := rank.output[block][:len(want)]; !bytes.Equal(got, want) {
				return fmt.Errorf("rank %d, output %d:\n got %x\nwant %x", r, block, got, want)
			}
		}
	}
	return nil
}

func execute(j *scenario, a *algorithm.Algorithm, tuning algorithm.Tuning) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	sim := &simulator{scenario: j, transfers: make(map[envelope]*transfer)}
	for r, rank := range j.ranks {
		s := a.Build(rank.shape, tuning)
		waiting := make([]int32, s.Len())
		for id := range schedule.StepID(s.Len()) {
			if waiting[id] = s.Step(id).Prerequisites; waiting[id] == 0 {
				sim.enable(stepAt{r, id})
			}
		}
		sim.schedules, sim.waiting = append(sim.schedules, s), append(sim.waiting, waiting)
		sim.scratch = append(sim.scratch, bytes.Repeat([]byte{byte(j.random.Uint32())}, s.ScratchBytes()))
	}
	// Favoring the newest event lets one chain of steps run far ahead of others.
	eagerness := j.random.IntN(4)
	for len(sim.events) > 0 {
		i := len(sim.events) - 1
		if j.random.IntN(4) >= eagerness {
			i = j.random.IntN(len(sim.events))
		}
		event := sim.events[i]
		sim.events = slices.Delete(sim.events, i, i+1)
		event()
	}
	for r, waiting := range sim.waiting {
		if id := slices.Index(waiting, 0); id >= 0 {
			return fmt.Errorf("rank %d is stuck at %+v", r, sim.schedules[r].Step(schedule.StepID(id)))
		}
	}
	for stray := range sim.transfers {
		return fmt.Errorf("nobody receives %+v", stray)
	}
	return nil
}

func (sim *simulator) enable(at stepAt) { sim.events = append(sim.events, func() { sim.start(at) }) }

func (sim *simulator) step(at stepAt) schedule.Step { return sim.schedules[at.rank].Step(at.id) }

func (sim *simulator) read(r int, ref schedule.Ref) []byte {
	if ref.Bytes == 0 {
		return nil
	}
	blocks := [...][][]byte{sim.ranks[r].input, sim.ranks[r].output, {sim.scratch[r]}}[ref.Area]
	return slices.Clip(blocks[ref.Block])[ref.Offset : ref.Offset+ref.Bytes]
}

func (sim *simulator) write(r int, ref schedule.Ref, data []byte) {
	if len(data) != ref.Bytes {
		panic(fmt.Sprintf("rank %d gets %d bytes for %+v", r, len(data), ref))
	}
	if ref.Bytes > 0 && ref.Area != schedule.Scratch && !sim.ranks[r].inResult(ref) {
		panic(fmt.Sprintf("rank %d writes to %+v, outside its result", r, ref))
	}
	copy(sim.read(r, ref), data)
}

func (sim *simulator) start(at stepAt) {
	r, step := at.rank, sim.step(at)
	peer := position(&sim.ranks[r].shape.Scalars, r, step.Peer)
	switch step.Kind {
	case schedule.Copy:
		sim.write(r, step.Dst, sim.read(r, step.Src))
		sim.complete(at)
	case schedule.CopyPieces:
		for dst, src := range step.Pieces() {
			sim.write(r, dst, sim.read(r, src))
		}
		sim.complete(at)
	case schedule.Reduce:
		sim.write(r, step.Dst, sim.op.apply(sim.read(r, step.Src), sim.read(r, step.Right)))
		sim.complete(at)
	case schedule.Send:
		sim.meet(envelope{r, peer, step.Tag}, func(t *transfer) {
			t.send, t.eager = &at, sim.random.IntN(2) == 0
			if t.eager {
				t.payload = slices.Clone(sim.read(r, step.Src))
				sim.complete(at)
			}
		})
	case schedule.Receive:
		// From here on the transport owns the buffer.
		sim.write(r, step.Dst, bytes.Repeat([]byte{0xEE}, step.Dst.Bytes))
		sim.meet(envelope{peer, r, step.Tag}, func(t *transfer) { t.receive = &at })
	}
}

// meet records one end of a message, and lets it be delivered once it has both.
func (sim *simulator) meet(key envelope, record func(*transfer)) {
	t, second := sim.transfers[key]
	if !second {
		t = new(transfer)
		sim.transfers[key] = t
	}
	record(t)
	if !second {
		return
	}
	delete(sim.transfers, key)
	sim.events = append(sim.events, func() {
		if !t.eager {
			t.payload = sim.read(t.send.rank, sim.step(*t.send).Src)
			sim.complete(*t.send)
		}
		sim.write(t.receive.rank, sim.step(*t.receive).Dst, t.payload)
		sim.complete(*t.receive)
	})
}

func (sim *simulator) complete(at stepAt) {
	waiting := sim.waiting[at.rank]
	waiting[at.id] = -1
	for next := range sim.schedules[at.rank].Successors(at.id) {
		if waiting[next]--; waiting[next] == 0 {
			sim.enable(stepAt{at.rank, next})
		}
	}
}
