package mpi

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// GraphCreate gives the first len(neighbors) ranks of the intracommunicator c a
// topology in which rank i sends to neighbors[i], and returns nil on the rest.
// Every rank passes the whole graph. A rank whose edges all go both ways receives
// in the order of its own list; any other, in the order of its sources' ranks.
func (c *Comm) GraphCreate(neighbors [][]int, info ...Info) (*Comm, error) {
	return c.construct(calls.GraphCreate, info, func(b *newLayout, agree agreeFunc) error {
		refusal := c.needIntra()
		if refusal == nil && len(neighbors) > c.Size() {
			refusal = errs.New(errs.ErrTopology, "the graph has %d nodes, but the communicator only %d ranks", len(neighbors), c.Size())
		}
		var sources, fingerprints []int
		for node, list := range neighbors {
			refusal = cmp.Or(refusal, checkNodes(list, len(neighbors), false))
			fingerprints = append(fingerprints, fingerprint(list))
			for _, dest := range list {
				if dest == c.Rank() {
					sources = append(sources, node)
				}
			}
		}
		arguments := fmt.Sprintf(" with a graph of %d nodes and checksum %x", len(neighbors), uint(fingerprint(fingerprints)))
		if _, err := agree(contribution{refusal: refusal, arguments: arguments}); err != nil || c.Rank() >= len(neighbors) {
			return err
		}
		dests := neighbors[c.Rank()]
		if slices.Equal(sources, slices.Sorted(slices.Values(dests))) {
			sources = dests
		}
		b.layGraph(c.core.Local[:len(neighbors)], sources, dests)
		return nil
	})
}

// DistGraphCreateAdjacent gives the intracommunicator c a topology in which this
// rank receives from sources and sends to dests, in those orders. Either may
// repeat a rank, or hold [ProcNull]. An edge that only one of its ends lists gives
// every rank [ErrTopology].
func (c *Comm) DistGraphCreateAdjacent(sources, dests []int, info ...Info) (*Comm, error) {
	return c.distGraphAdjacent(calls.DistGraphCreateAdjacent, sources, dests, nil, info)
}

func (c *Comm) distGraphAdjacent(call calls.ID, sources, dests []int, weights *edgeWeights, info []Info) (*Comm, error) {
	return c.construct(call, info, func(b *newLayout, agree agreeFunc) error {
		// Each edge is added at one end and taken away at the other, so that the
		// lists themselves need to travel only if something is wrong.
		balance := 0
		forEachEdge(c.Rank(), sources, dests, func(e edge, sign int) { balance += sign * fingerprint(e[:]) })
		all, err := agree(contribution{
			refusal: cmp.Or(c.needIntra(), checkNodes(sources, c.Size(), true), checkNodes(dests, c.Size(), true), weights.check(sources, dests)),
			rows:    appendInts(nil, balance),
		})
		if err != nil {
			return err
		}
		rows, _ := c.rowsByGroup(all)
		total := 0
		for _, row := range rows {
			total += row[0]
		}
		if total != 0 {
			return c.findLooseEdge(sources, dests)
		}
		b.layGraph(c.core.Local, sources, dests)
		b.topology.weights = weights
		return nil
	})
}

// edge is a source and a destination.
type edge [2]int

// forEachEdge visits a rank's outgoing edges with sign 1, and its incoming with -1.
func forEachEdge(rank int, sources, dests []int, visit func(e edge, sign int)) {
	for _, source := range sources {
		if source != ProcNull {
			visit(edge{source, rank}, -1)
		}
	}
	for _, dest := range dests {
		if dest != ProcNull {
			visit(edge{rank, dest}, 1)
		}
	}
}

// findLooseEdge names, on every rank, an edge on which its two ends disagree.
func (c *Comm) findLooseEdge(sources, dests []int) error {
	all, err := c.agree(contribution{rows: appendInts(appendInts(nil, sources...), dests...)})
	if err != nil {
		return err
	}
	var edges []edge
	surplus := map[edge]int{}
	for rank := range c.Size() {
		sources, all.rows = cutInts(nil, all.rows)
		dests, all.rows = cutInts(nil, all.rows)
		forEachEdge(rank, sources, dests, func(e edge, sign int) {
			edges = append(edges, e)
			surplus[e] += sign
		})
	}
	e := edges[slices.IndexFunc(edges, func(e edge) bool { return surplus[e] != 0 })]
	return errs.New(errs.ErrTopology, "rank %d's dests and rank %d's sources disagree on the edges from %[1]d to %[2]d; both ends must list each one", e[0], e[1])
}

// DistGraphCreate gives the intracommunicator c a topology of all the edges that
// any rank passes: from sources[i] to each of dests[i]. A rank's neighbors come in
// the order of the ranks that passed them, and then of their lists. Every rank
// sees every edge, so [Comm.DistGraphCreateAdjacent] is cheaper for a large graph.
func (c *Comm) DistGraphCreate(sources []int, dests [][]int, info ...Info) (*Comm, error) {
	return c.distGraph(calls.DistGraphCreate, sources, dests, nil, info)
}

func (c *Comm) distGraph(call calls.ID, sources []int, dests, weights [][]int, info []Info) (*Comm, error) {
	weighted := call == calls.DistGraphCreateWeighted
	return c.construct(call, info, func(b *newLayout, agree agreeFunc) error {
		refusal := cmp.Or(c.needIntra(), checkNodes(sources, c.Size(), false))
		if refusal == nil && len(dests) != len(sources) {
			refusal = errs.New(errs.ErrArg, "there are %d lists of dests for %d sources; give one for each", len(dests), len(sources))
		}
		if refusal == nil && weighted && len(weights) != len(sources) {
			refusal = errs.New(errs.ErrArg, "there are %d lists of weights for %d sources; give one for each", len(weights), len(sources))
		}
		var ends []int // of each edge, and then its weight
		for i := 0; i < len(sources) && refusal == nil; i++ {
			if refusal = checkNodes(dests[i], c.Size(), false); refusal == nil && weighted {
				refusal = checkWeights(weights[i], dests[i])
			}
			for j, dest := range dests[i] {
				if ends = append(ends, sources[i], dest, 0); refusal == nil && weighted {
					ends[len(ends)-1] = weights[i][j]
				}
			}
		}
		all, err := agree(contribution{refusal: refusal, rows: appendInts(nil, ends...)})
		if err != nil {
			return err
		}
		rows, _ := c.rowsByGroup(all)
		var in, out []int
		var own edgeWeights
		for e := range slices.Chunk(slices.Concat(rows...), 3) {
			if e[0] == c.Rank() {
				out, own.dests = append(out, e[1]), append(own.dests, e[2])
			}
			if e[1] == c.Rank() {
				in, own.sources = append(in, e[0]), append(own.sources, e[2])
			}
		}
		if b.layGraph(c.core.Local, in, out); weighted {
			b.topology.weights = &own
		}
		return nil
	})
}

func checkNodes(nodes []int, size int, allowProcNull bool) error {
	for _, node := range nodes {
		if uint(node) >= uint(size) && (node != ProcNull || !allowProcNull) {
			return errs.New(errs.ErrRank, "neighbor %d is outside [0, %d)", node, size)
		}
	}
	return nil
}

func (b *newLayout) layGraph(group []int32, sources, dests []int) {
	b.Local, b.topology = group, new(topology)
	b.Topology.Sources, b.Topology.Destinations = slices.Clone(sources), slices.Clone(dests)
}

// Neighbors returns the ranks that this one receives from and sends to in a
// neighbor collective, in the order of their blocks. The slices are the caller's.
// Without a topology it gives [ErrTopology].
func (c *Comm) Neighbors() (sources, dests []int, err error) {
	if err = c.whyUnusable(); err == nil {
		sources, dests, err = c.neighbors()
	}
	return slices.Clone(sources), slices.Clone(dests), c.wrap(calls.Neighbors, err)
}
