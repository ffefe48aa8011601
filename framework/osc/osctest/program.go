package osctest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// A program is a series of epochs with fences between. In each, every part is cut into regions,
// and each region gets a use whose outcome does not depend on timing. All ranks make the same program,
// and with it the model: what plain loops would leave in each part.

const (
	epochs            = 8
	goroutinesPerRank = 2
	// longPart is long enough to be cut into several messages, or holds of a lock.
	longPart = 20_000
)

type window = *mpi.Window[int64]

// action is what one goroutine does. check, if not nil, looks at its results after the fence.
type action struct {
	do    func(window) error
	check func() error
}

type program struct {
	*rand.Rand
	model [][]int64 // by rank
	// actions has those of the current epoch for each goroutine of each rank.
	actions [][]action
}

func newProgram(seed uint64, ranks int) *program {
	p := &program{Rand: rand.New(rand.NewPCG(seed, uint64(ranks))), model: make([][]int64, ranks)}
	for rank := range p.model {
		p.model[rank] = make([]int64, []int{0, 1, 37, 300, 300}[p.IntN(5)])
	}
	p.model[p.IntN(ranks)] = make([]int64, longPart)
	return p
}

func (p *program) run(c *mpi.Comm, w window) error {
	for epoch := range epochs {
		p.planEpoch()
		if err := p.runEpoch(c, w); err != nil {
			return fmt.Errorf("epoch %d: %w", epoch, err)
		}
	}
	return nil
}

func (p *program) runEpoch(c *mpi.Comm, w window) error {
	mine := p.actions[c.Rank()*goroutinesPerRank:][:goroutinesPerRank]
	failures := make([]error, len(mine))
	var running sync.WaitGroup
	for i, actions := range mine {
		running.Go(func() {
			for _, a := range actions {
				failures[i] = errors.Join(failures[i], a.do(w))
			}
		})
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if err := w.Fence(); err != nil {
		return err
	}
	for _, a := range slices.Concat(mine...) {
		if a.check != nil {
			failures = append(failures, a.check())
		}
	}
	if err := errors.Join(append(failures, compare("this rank's part", w.Local(), p.model[c.Rank()]))...); err != nil {
		return err
	}
	return w.Fence()
}

func compare(what string, got, want []int64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("element %d of %s is %d, want %d", i, what, got[i], want[i])
		}
	}
	return nil
}

// region is a range of a target's part.
type region struct {
	target, at int
	model      []int64
}

func (p *program) planEpoch() {
	p.actions = make([][]action, len(p.model)*goroutinesPerRank)
	uses := []func(region){p.planPut, p.planGets, p.planAccumulations, p.planSeries, p.planLocked}
	for target, part := range p.model {
		for at, n := 0, 0; at < len(part); at += n {
			n = 1 + p.IntN(len(part)-at)
			uses[p.IntN(len(uses))](region{target, at, part[at : at+n]})
		}
	}
}

func (p *program) anyone() *[]action { return &p.actions[p.IntN(len(p.actions))] }

func (p *program) values(n int) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = p.Int64N(1000) - 300
	}
	return values
}

// shape is some of a region's elements, as a datatype and as a list.
type shape struct {
	at, count int
	t         *datatype.Type // nil for a plain slice
	indices   []int
}

func (p *program) shapeIn(r region) (s shape) {
	n, element := len(r.model), datatype.For[int64]()
	block := 1 + p.IntN(min(n, []int{1, 3, 700}[p.IntN(3)]))
	stride := block + p.IntN(3)
	blocks, first := (n-block)/stride+1, 0
	switch s.count = 1; p.IntN(5) {
	case 0:
		s.t = datatype.Vector(blocks, block, stride, element)
	case 1:
		first, stride = (blocks-1)*stride, -stride
		s.t = datatype.Vector(blocks, block, stride, element)
	case 2:
		s.count, s.t = blocks, datatype.Resized(datatype.Contiguous(block, element), 0, 8*stride)
	case 3:
		s.indices = p.Perm(min(n, 50))
		s.at, s.t = r.at, datatype.Indexed(slices.Repeat([]int{1}, len(s.indices)), s.indices, element)
		return s
	default:
		blocks, block = 1, n
	}
	for i := range blocks * block {
		s.indices = append(s.indices, first+i/block*stride+i%block)
	}
	s.at = r.at + first
	return s
}

// spread returns a buffer that holds values, with or without gaps, and a function that reads them back.
func (p *program) spread(values []int64) (mpi.Buffer, func() []int64) {
	stride := 1 + p.IntN(2)
	memory := make([]int64, stride*len(values))
	for i, v := range values {
		memory[i*stride] = v
	}
	return mpi.View(memory, 1, datatype.Vector(len(values), 1, stride, datatype.For[int64]())), func() (now []int64) {
		for i := range values {
			now = append(now, memory[i*stride])
		}
		return now
	}
}
