package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// train returns each rank's network. The ranks of mpi.Run are goroutines, so they
// can hand results to the test through memory, and -race checks the buffers that
// Iallreduce holds.
func train(t *testing.T, ranks int, steps uint) []network {
	t.Helper()
	nets := make([]network, ranks)
	err := mpi.Run(ranks, func(world *mpi.Comm) error {
		nets[world.Rank()] = newNetwork(2, 16, 16, 1)
		return run(&trainer{world: world, net: nets[world.Rank()]}, steps, io.Discard)
	})
	if err != nil {
		t.Fatal(err)
	}
	return nets
}

// lossOn is the mean squared error on a whole batch, worked out without MPI.
func lossOn(net network, number uint) (loss float64) {
	values, targets := batch(number, 0, 1)
	for _, l := range net {
		values = l.forward(values)
	}
	for i, v := range values {
		loss += math.Pow(float64(v[0]-targets[i]), 2) / batchSize
	}
	return loss
}

func TestConvergesToTheSameBitsOnEveryRank(t *testing.T) {
	for _, ranks := range []int{1, 5} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			nets := train(t, ranks, 250)
			const unseen = 1000
			if loss := lossOn(nets[0], unseen); !(loss < 0.03) {
				t.Errorf("the loss is %g, want under 0.03", loss)
			}
			for rank, net := range nets {
				if !slices.EqualFunc(net, nets[0], func(a, b *layer) bool { return slices.Equal(a.weights, b.weights) }) {
					t.Errorf("rank %d differs from rank 0", rank)
				}
			}
		})
	}
}

func TestSummedGradientMatchesFiniteDifferences(t *testing.T) {
	got, start := train(t, 3, 1)[0], newNetwork(2, 16, 16, 1)
	for i, l := range start {
		for j, weight := range l.weights {
			const h = 1e-3
			l.weights[j] = weight + h
			above := lossOn(start, 0)
			l.weights[j] = weight - h
			below := lossOn(start, 0)
			l.weights[j] = weight
			if want := (above - below) / (2 * h); math.Abs(float64(got[i].gradient[j])-want) > 5e-3 {
				t.Fatalf("layer %d, weight %d: the gradient is %g, want %g", i, j, got[i].gradient[j], want)
			}
		}
	}
}

func TestTrainsOnAfterALoss(t *testing.T) {
	const steps = 250
	nets := make([]network, 4)
	var log strings.Builder
	err := mpi.Run(len(nets), func(world *mpi.Comm) error {
		nets[world.Rank()] = newNetwork(2, 16, 16, 1)
		var out io.Writer = &log
		if world.Rank() == 0 {
			out = crashingLog{world}
		}
		return run(&trainer{world: world, net: nets[world.Rank()], survives: true}, steps, out)
	}, mpi.WithParam("mpi_ft_enable", "true"))
	if err != nil {
		t.Fatal(err)
	}
	// The batches do not depend on the ranks, so only the rounding differs.
	const unseen = 1000
	if got, want := lossOn(nets[1], unseen), lossOn(train(t, 1, steps)[0], unseen); !(math.Abs(got-want) < 0.01) {
		t.Errorf("the loss is %g, and %g with no death", got, want)
	}
	if !strings.Contains(log.String(), "the same weights, bit for bit (ranks: 3") {
		t.Errorf("the survivors said:\n%s", &log)
	}
}

// crashingLog kills its rank as that reports the first step.
type crashingLog struct{ world *mpi.Comm }

func (l crashingLog) Write([]byte) (int, error) {
	l.world.Crash()
	return 0, nil
}
