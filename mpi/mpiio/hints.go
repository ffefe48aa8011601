package mpiio

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/mpi"
)

const (
	// A window, and the pieces that fill it, should stay in the processor's cache.
	defaultWindowBytes = 1 << 20
	maxWindowBytes     = 1 << 30

	aggregatorsPerNode    = 4
	maxDefaultAggregators = 64

	// largeBlockBytes is the mean size of block from which gathering saves nothing.
	largeBlockBytes = 64 << 10
)

// hints are what a file's Info sets. The names are those that the MPI standard reserves.
type hints struct {
	WindowBytes int // cb_buffer_size
	Aggregators int // cb_nodes, or 0
	// Always and Never are collective_buffering. With neither, the size of the blocks decides.
	Always, Never bool
}

func parseHints(infos []mpi.Info) (h hints, err error) {
	merged := mpi.Info{}
	for _, info := range infos {
		maps.Copy(merged, info)
	}
	h.WindowBytes = defaultWindowBytes
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		var legal string
		var ok bool
		switch text := merged[name]; name {
		case "cb_buffer_size":
			h.WindowBytes, err = strconv.Atoi(text)
			legal, ok = "a number of bytes from 1 to "+strconv.Itoa(maxWindowBytes), 1 <= h.WindowBytes && h.WindowBytes <= maxWindowBytes
		case "cb_nodes":
			h.Aggregators, err = strconv.Atoi(text)
			legal, ok = "a positive number of ranks", h.Aggregators >= 1
		case "collective_buffering":
			h.Always, err = strconv.ParseBool(text)
			h.Never, legal, ok = !h.Always, "true or false", true
		default:
			return h, errs.New(errs.ErrArg, "unknown Info %q; a file takes cb_buffer_size, cb_nodes and collective_buffering", name)
		}
		if err != nil || !ok {
			return h, errs.New(errs.ErrArg, "Info %s=%q is not %s", name, merged[name], legal)
		}
	}
	return h, nil
}

// info is the reverse of parseHints.
func (h hints) info() mpi.Info {
	info := mpi.Info{"cb_buffer_size": strconv.Itoa(h.WindowBytes), "cb_nodes": strconv.Itoa(h.Aggregators)}
	if h.Always || h.Never {
		info["collective_buffering"] = strconv.FormatBool(h.Always)
	}
	return info
}

// chooseAggregators returns the ranks that gather: the first of every node, then the second
// of every node, and so on. With wanted 0 it takes the default number.
func (t *team) chooseAggregators(wanted int) []int {
	var ranks []int
	placeOnNode, onNode := make([]int, t.comm.Size()), map[int]int{}
	for rank := range placeOnNode {
		node := t.host.Node(rank)
		placeOnNode[rank] = onNode[node]
		if onNode[node]++; wanted > 0 || onNode[node] <= aggregatorsPerNode {
			ranks = append(ranks, rank)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(placeOnNode[a], placeOnNode[b]) })
	return slices.Clone(ranks[:min(len(ranks), cmp.Or(wanted, maxDefaultAggregators))])
}
