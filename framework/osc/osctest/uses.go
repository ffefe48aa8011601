package osctest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// operator is an operator with its plain twin.
type operator struct {
	op    *mpi.Op
	apply func(old, v int64) int64
}

var (
	commutative = []operator{
		{mpi.Sum, func(old, v int64) int64 { return old + v }},
		{mpi.Prod, func(old, v int64) int64 { return old * v }},
		{mpi.Min, func(old, v int64) int64 { return min(old, v) }},
		{mpi.Max, func(old, v int64) int64 { return max(old, v) }},
		{mpi.Band, func(old, v int64) int64 { return old & v }},
		{mpi.Bor, func(old, v int64) int64 { return old | v }},
		{mpi.Bxor, func(old, v int64) int64 { return old ^ v }},
	}
	replace   = operator{mpi.Replace, func(_, v int64) int64 { return v }}
	noOp      = operator{mpi.NoOp, func(old, _ int64) int64 { return old }}
	operators = append([]operator{replace, noOp}, commutative...)
)

// update applies o to the model, and returns what was there.
func (r region) update(s shape, o operator, values []int64) (old []int64) {
	for i, index := range s.indices {
		old = append(old, r.model[index])
		r.model[index] = o.apply(r.model[index], values[i])
	}
	return old
}

func wait(r *mpi.Request) error {
	_, err := r.Wait()
	return err
}

// planPut has one goroutine write to the region.
func (p *program) planPut(r region) {
	s, by, withRequest := p.shapeIn(r), p.anyone(), p.IntN(2) == 0
	values := p.values(len(s.indices))
	src, _ := p.spread(values)
	r.update(s, replace, values)
	*by = append(*by, action{do: func(w window) error {
		switch {
		case s.t != nil:
			return w.PutView(src, r.target, s.at, s.count, s.t)
		case withRequest:
			return wait(w.Rput(values, r.target, s.at))
		}
		return w.Put(values, r.target, s.at)
	}})
}

// planGets has several read it.
func (p *program) planGets(r region) {
	for range 3 {
		s, by, withRequest := p.shapeIn(r), p.anyone(), p.IntN(2) == 0
		got := make([]int64, len(s.indices))
		want := r.update(s, noOp, got)
		dst, read := p.spread(got)
		a := action{check: func() error { return compare("what Get fetched", got, want) }}
		switch {
		case s.t != nil:
			a.do = func(w window) error { return w.GetView(dst, r.target, s.at, s.count, s.t) }
			a.check = func() error { return compare(fmt.Sprint("what GetView fetched by ", s.t), read(), want) }
		case withRequest:
			a.do = func(w window) error {
				return errors.Join(wait(w.Rget(got, r.target, s.at)), compare("what Rget fetched", got, want))
			}
		default:
			a.do = func(w window) error { return w.Get(got, r.target, s.at) }
		}
		*by = append(*by, a)
	}
}

// planAccumulations has several apply one commutative operator.
func (p *program) planAccumulations(r region) {
	o := commutative[p.IntN(len(commutative))]
	for range 4 {
		by := p.anyone()
		*by = append(*by, p.accumulation(r, o))
	}
}

func (p *program) accumulation(r region, o operator) action {
	s := p.shapeIn(r)
	values := p.values(len(s.indices))
	src, _ := p.spread(values)
	r.update(s, o, values)
	if s.t == nil {
		return action{do: func(w window) error { return w.Accumulate(values, r.target, s.at, o.op) }}
	}
	return action{do: func(w window) error { return w.AccumulateView(src, r.target, s.at, s.count, s.t, o.op) }}
}

// planSeries has one goroutine apply any atomic operations with no flush, which must keep their order.
func (p *program) planSeries(r region) {
	by, kinds := p.anyone(), []func(region, operator) action{p.accumulation, p.fetchOfMany, p.fetchOfOne, p.swap}
	for range 6 {
		*by = append(*by, kinds[p.IntN(len(kinds))](r, operators[p.IntN(len(operators))]))
	}
}

func (p *program) fetchOfMany(r region, o operator) action {
	s := p.shapeIn(r)
	values, got := p.values(len(s.indices)), make([]int64, len(s.indices))
	src, _ := p.spread(values)
	old, read := p.spread(got)
	want := r.update(s, o, values)
	if s.t == nil {
		return action{
			func(w window) error { return w.GetAccumulate(values, got, r.target, s.at, o.op) },
			func() error { return compare(fmt.Sprint("what GetAccumulate fetched under ", o.op), got, want) },
		}
	}
	return action{
		func(w window) error { return w.GetAccumulateView(src, old, r.target, s.at, s.count, s.t, o.op) },
		func() error { return compare(fmt.Sprint("what GetAccumulateView fetched by ", s.t), read(), want) },
	}
}

func (p *program) fetchOfOne(r region, o operator) action {
	index, value := p.IntN(len(r.model)), p.values(1)
	want := r.update(shape{indices: []int{index}}, o, value)
	return action{do: func(w window) error {
		got, err := w.FetchAndOp(value[0], r.target, r.at+index, o.op)
		return errors.Join(err, compare(fmt.Sprint("what FetchAndOp fetched under ", o.op), []int64{got}, want))
	}}
}

func (p *program) swap(r region, _ operator) action {
	index, value := p.IntN(len(r.model)), p.values(1)[0]
	want := r.model[index]
	guess := want + p.Int64N(2)
	if guess == want {
		r.model[index] = value
	}
	return action{do: func(w window) error {
		got, err := w.CompareAndSwap(guess, value, r.target, r.at+index)
		return errors.Join(err, compare("what CompareAndSwap found", []int64{got}, []int64{want}))
	}}
}

// planLocked has writers add to every element by Get and Put under the lock, while readers check that
// all elements have gained the same.
func (p *program) planLocked(r region) {
	before := slices.Clone(r.model)
	for range 4 {
		writer, reader, gain := p.anyone(), p.anyone(), 1+p.Int64N(9)
		for i := range r.model {
			r.model[i] += gain
		}
		*writer = append(*writer, action{do: func(w window) error {
			values := make([]int64, len(before))
			err := errors.Join(w.Lock(r.target), w.Get(values, r.target, r.at), w.Flush(r.target))
			for i := range values {
				values[i] += gain
			}
			return errors.Join(err, w.Put(values, r.target, r.at), w.Unlock(r.target))
		}})
		*reader = append(*reader, action{do: func(w window) error {
			got, want := make([]int64, len(before)), slices.Clone(before)
			err := errors.Join(w.RLock(r.target), w.Get(got, r.target, r.at), w.RUnlock(r.target))
			for i := range want {
				want[i] += got[0] - before[0]
			}
			return errors.Join(err, compare("what a reader saw under the lock", got, want))
		}})
	}
}
