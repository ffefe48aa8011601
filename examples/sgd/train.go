package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mica-mpi/mica/mpi"
)

const batchSize, learningRate, momentum = 64, 0.02, 0.9

type trainer struct {
	world    *mpi.Comm // or what is left of it
	net      network
	survives bool

	hidden          int // buckets that were summed behind the backward pass
	waited, elapsed time.Duration
}

// step trains on one batch, and returns the mean squared error that it had on it.
func (t *trainer) step(number uint) (loss float64, err error) {
	began := time.Now()
	// This changes no weight, so it can be repeated on fewer ranks.
	compute := func(c *mpi.Comm) (err error) {
		loss, err = t.sumGradients(c, number)
		return err
	}
	if err := t.together(compute); err != nil {
		return 0, err
	}

	// Allreduce gives every rank the same bits, so the copies never drift apart.
	for _, l := range t.net {
		for i, g := range l.gradient {
			l.velocity[i] = momentum*l.velocity[i] - learningRate*g
			l.weights[i] += l.velocity[i]
		}
	}
	t.elapsed += time.Since(began)
	return loss, nil
}

// together runs f on all ranks or, with --survive, until it succeeds on all that are left.
func (t *trainer) together(f func(*mpi.Comm) error) (err error) {
	if !t.survives {
		return f(t.world)
	}
	t.world, err = mpi.Survive(t.world, f)
	return err
}

// sumGradients sets each layer's gradient to that of the whole batch.
func (t *trainer) sumGradients(c *mpi.Comm, number uint) (loss float64, err error) {
	values, targets := batch(number, c.Rank(), c.Size())
	for _, l := range t.net {
		values = l.forward(values)
	}
	for i, v := range values {
		miss := v[0] - targets[i]
		loss += float64(miss*miss) / batchSize
		v[0] = 2 * miss / batchSize
	}

	// Every rank starts the sums in the same order, so one communicator serves all.
	var sums []*mpi.Request
	for _, l := range slices.Backward(t.net) {
		values = l.backward(values)
		sums = append(sums, c.Iallreduce(mpi.InPlace, mpi.Slice(l.gradient), mpi.Sum))
	}
	passEnded := time.Now()
	for _, sum := range sums {
		select {
		case <-sum.Done():
			t.hidden++
		default:
		}
	}
	if err := mpi.WaitAll(sums...); err != nil {
		for _, sum := range sums {
			<-sum.Done() // each owns its gradient until it too has ended
		}
		return 0, err
	}
	t.waited += time.Since(passEnded)
	return mpi.AllreduceValue(c, loss, mpi.Sum)
}

// batch returns one rank's share of some points on a wavy surface.
func batch(number uint, rank, ranks int) (inputs [][]float32, targets []float32) {
	for i := rank; i < batchSize; i += ranks {
		random := rand.New(rand.NewPCG(uint64(number), uint64(i)))
		x, y := 2*random.Float64()-1, 2*random.Float64()-1
		inputs = append(inputs, []float32{float32(x), float32(y)})
		targets = append(targets, float32(math.Sin(3*x)*math.Cos(2*y)))
	}
	return inputs, targets
}
