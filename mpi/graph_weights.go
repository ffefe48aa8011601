package mpi

import (
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// edgeWeights has a weight for each of a rank's sources and destinations.
type edgeWeights struct{ sources, dests []int }

// DistGraphCreateAdjacentWeighted is [Comm.DistGraphCreateAdjacent] with a weight, not
// negative, for each source and each destination. Mica never reorders ranks, so the weights
// serve only [Comm.NeighborWeights], which returns this rank's own.
func (c *Comm) DistGraphCreateAdjacentWeighted(sources, sourceWeights, dests, destWeights []int, info ...Info) (*Comm, error) {
	weights := &edgeWeights{slices.Clone(sourceWeights), slices.Clone(destWeights)}
	return c.distGraphAdjacent(calls.DistGraphCreateAdjacentWeighted, sources, dests, weights, info)
}

// DistGraphCreateWeighted is [Comm.DistGraphCreate] with a weight, not negative, for each
// edge: weights[i][j] is that from sources[i] to dests[i][j]. Both its ends learn it.
func (c *Comm) DistGraphCreateWeighted(sources []int, dests, weights [][]int, info ...Info) (*Comm, error) {
	return c.distGraph(calls.DistGraphCreateWeighted, sources, dests, weights, info)
}

// NeighborWeights returns the weights of the edges that [Comm.Neighbors] lists, in the same
// orders. Both are nil if, and only if, the topology was made without weights.
func (c *Comm) NeighborWeights() (sources, dests []int, err error) {
	if err = c.whyUnusable(); err == nil {
		_, _, err = c.neighbors()
	}
	if err != nil || c.topology.weights == nil {
		return nil, nil, c.wrap(calls.NeighborWeights, err)
	}
	return append([]int{}, c.topology.weights.sources...), append([]int{}, c.topology.weights.dests...), nil
}

// check accepts a nil w, which stands for no weights.
func (w *edgeWeights) check(sources, dests []int) error {
	if w == nil {
		return nil
	}
	if err := checkWeights(w.sources, sources); err != nil {
		return err
	}
	return checkWeights(w.dests, dests)
}

func checkWeights(weights, neighbors []int) error {
	if len(weights) != len(neighbors) {
		return errs.New(errs.ErrArg, "there are %d weights for %d neighbors; give one for each", len(weights), len(neighbors))
	}
	if len(weights) > 0 && slices.Min(weights) < 0 {
		return errs.New(errs.ErrArg, "weight %d is negative", slices.Min(weights))
	}
	return nil
}
