package main

import (
	"context"
	"fmt"
	"strings"
)

const (
	// From wireBytes in all, a call should be bound by the links and not by latency.
	wireBytes = 64 * kib
	// wireTarget bounds a call's time over what the busiest link must carry, and
	// crossedTarget its bytes on the network over the least possible.
	wireTarget, crossedTarget = 1.5, 1.1
)

// leastBytes returns what must cross the network in one call, in all and on the
// busiest link. Both are 0 for a short call, and for one with no bound here.
func (s set) leastBytes(c benchCase) (total, link float64) {
	if s.Network == nil {
		return 0, 0
	}
	hosts, ranks, n := float64(s.Network.Hosts), float64(s.Ranks), float64(c.Bytes)
	whole := n * ranks
	switch operationOf(c.Benchmark) {
	case "allreduce":
		total, whole = 2*(hosts-1)*n, n
		link = total / hosts
	case "bcast", "reduce":
		total, link, whole = (hosts-1)*n, n, n
	case "allgather", "allgatherv", "reduce_scatter", "reduce_scatter_block":
		total = (hosts - 1) * whole
		link = total / hosts
	case "gather", "gatherv", "scatter", "scatterv":
		total = whole * (hosts - 1) / hosts
		link = total
	case "alltoall", "alltoallv", "alltoallw":
		total = ranks * whole * (hosts - 1) / hosts
		link = total / hosts
	}
	if whole < wireBytes {
		return 0, 0
	}
	return total, link
}

// operationOf returns the collective that a benchmark times in some form, or "".
func operationOf(benchmark string) string {
	for _, op := range collectives {
		if prefix, found := strings.CutSuffix(benchmark, op); found && (prefix == "" || prefix == "i" || prefix == "p") {
			return op
		}
	}
	return ""
}

// countCrossings notes what the first program's long calls put on the network. Unlike
// times, that needs one round only.
func (l *launcher) countCrossings(ctx context.Context, s set, rows []row) error {
	var counts []row
	var counted []*row
	for i, r := range rows {
		if total, _ := s.leastBytes(r.benchCase); total > 0 {
			r.Benchmark, r.Values = "sent-"+r.Benchmark, map[program][]float64{}
			counts, counted = append(counts, r), append(counted, &rows[i])
		}
	}
	if err := l.runJob(ctx, s, s.Programs[0], counts); err != nil {
		return err
	}
	for i, r := range counted {
		r.CrossedBytes = counts[i].Values[s.Programs[0]][0]
	}
	return nil
}

// wire returns a row's time and bytes, each over the least possible, or zeros.
func (s set) wire(r row) (time, crossed float64) {
	total, link := s.leastBytes(r.benchCase)
	if total == 0 {
		return 0, 0
	}
	return median(r.Values[s.Programs[0]]) / 1e6 / (8 * link / s.Network.BitsPerSecond), r.CrossedBytes / total
}

func (s set) wireCells(r row) (cells []string) {
	time, crossed := s.wire(r)
	for _, c := range [][2]float64{{time, wireTarget}, {crossed, crossedTarget}} {
		switch ratio, target := c[0], c[1]; {
		case ratio == 0:
			cells = append(cells, "")
		case ratio > target:
			cells = append(cells, fmt.Sprintf("**%.2f**", ratio))
		default:
			cells = append(cells, fmt.Sprintf("%.2f", ratio))
		}
	}
	return cells
}

// wireNote gives the worst of each set's long calls on a network.
func (all *results) wireNote() (note string) {
	for _, s := range all.Sets {
		var slowest, fullest caseRatio
		for _, r := range s.Rows {
			time, crossed := s.wire(r)
			if time > slowest.ratio {
				slowest = caseRatio{r.benchCase, r.Placement, time}
			}
			if crossed > fullest.ratio {
				fullest = caseRatio{r.benchCase, r.Placement, crossed}
			}
		}
		if slowest.ratio > 0 {
			note += fmt.Sprintf("\nThe long calls of the set %s, at worst:\n\n"+
				"- Time over what the busiest link must carry: %s. Target %s.\n- Bytes on the network over the least possible: %s. Target %s.\n",
				s.Name, s.formatCase(slowest), outcome(slowest.ratio <= wireTarget, wireTarget),
				s.formatCase(fullest), outcome(fullest.ratio <= crossedTarget, crossedTarget))
		}
	}
	return note
}
