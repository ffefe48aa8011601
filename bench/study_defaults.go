package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mica-mpi/mica/bench/internal/model"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/params"
)

// A sweep tries other values of one of han's parameters on some calls.
type sweep struct {
	param       string
	values      []int
	operations  []coll.Operation
	sizes       []int // of all blocks together, unless sizeOfBlock
	sizeOfBlock bool
}

var (
	segments  = []int{8 * kib, 16 * kib, 32 * kib, 64 * kib, 128 * kib, 256 * kib, 512 * kib, mib, 4 * mib}
	longSizes = []int{256 * kib, 2 * mib, 16 * mib}
	// A threshold at either extreme gives one method at every size.
	extremes     = []int{1, 1 << 30}
	pipelinedOps = []coll.Operation{coll.Bcast, coll.Reduce, coll.Allreduce, coll.Allgather, coll.ReduceScatterBlock}
)

var sweeps = []sweep{
	{"bcast_segsize", segments, pipelinedOps[0:1], longSizes, false},
	{"reduce_segsize", segments, pipelinedOps[1:2], longSizes, false},
	{"allreduce_segsize", segments, pipelinedOps[2:3], longSizes, false},
	{"allgather_segsize", segments, pipelinedOps[3:4], longSizes, false},
	{"reduce_scatter_segsize", segments, pipelinedOps[4:5], longSizes, false},
	{"senders", []int{1, 2, 4}, pipelinedOps, longSizes[1:2], false},
	{"pipeline_threshold", extremes, pipelinedOps, []int{4 * kib, 8 * kib, 16 * kib, 32 * kib, 64 * kib, 128 * kib}, false},
	{"gather_threshold", extremes, []coll.Operation{coll.Gather, coll.Scatter}, []int{64, kib, 4 * kib, 16 * kib, 64 * kib, 256 * kib}, true},
	{"alltoall_threshold", extremes, []coll.Operation{coll.Alltoall}, []int{8, 32, 128, 512, 2 * kib, 8 * kib}, true},
}

// sweptShapes are nodes, and the ranks of each.
var sweptShapes = [][2]int{{4, 4}, {4, 64}, {16, 8}, {128, 2}}

// A trial is one call of a sweep. Each loss is a time over the best value's, on the
// cluster where that is worst; it is infinite where the call is not simulated.
type trial struct {
	label  string
	losses []float64 // the default's, and then each value's
}

func (s sweep) run(ctx context.Context) (trials []trial, err error) {
	for _, op := range s.operations {
		for _, shape := range sweptShapes {
			for _, size := range s.sizes {
				c := model.Call{Operation: op, Bytes: size, Nodes: shape[0], RanksEach: shape[1]}
				if hasBlocks(op) && !s.sizeOfBlock {
					c.Bytes /= c.Nodes * c.RanksEach
				}
				if c.Bytes < 8 {
					continue
				}
				losses, err := s.losses(ctx, c)
				if err != nil {
					return nil, err
				}
				trials = append(trials, trial{fmt.Sprintf("%s, %d × %d", callLabel(op, c.Bytes), c.Nodes, c.RanksEach), losses})
			}
		}
	}
	return trials, nil
}

// cutsTooFine spares the simulation of segments that are far too many, or of parts that
// are far too small, to be the best.
func (s sweep) cutsTooFine(c model.Call, value int) bool {
	const mostSegments, leastPart = 256, 512
	if hasBlocks(c.Operation) {
		c.Bytes *= c.Nodes * c.RanksEach
	}
	return strings.HasSuffix(s.param, "segsize") && (c.Bytes > mostSegments*value || !c.Operation.Rooted() && value < leastPart*c.Nodes)
}

func (s sweep) losses(ctx context.Context, c model.Call) ([]float64, error) {
	machines := []model.Machine{slowCluster, middleCluster, fastCluster}
	never := slices.Repeat([]float64{math.Inf(1)}, len(machines))
	times, best := make([][]float64, 1+len(s.values)), slices.Clone(never)
	for i := range times {
		if i > 0 {
			c.Settings = []params.Setting{{Name: "coll_han_" + s.param, Value: strconv.Itoa(s.values[i-1])}}
		}
		if times[i] = never; i > 0 && s.cutsTooFine(c, s.values[i-1]) {
			continue
		}
		seconds, err := predict(ctx, c, machines...)
		if err != nil {
			return nil, err
		}
		times[i] = append(seconds, never...)
		for m := range machines {
			best[m] = min(best[m], times[i][m])
		}
	}
	losses := make([]float64, len(times))
	for i := range times {
		for m := range machines {
			losses[i] = max(losses[i], times[i][m]/best[m])
		}
	}
	return losses, nil
}

// table gives the loss of every value in every trial.
func (s sweep) table(trials []trial) string {
	heading := []string{s.param, "default"}
	for _, value := range s.values {
		heading = append(heading, strconv.Itoa(value))
	}
	var rows [][]string
	for _, t := range trials {
		cells := []string{t.label}
		for _, loss := range t.losses {
			cells = append(cells, figure(loss))
		}
		rows = append(rows, cells)
	}
	var text strings.Builder
	writeTable(&text, heading, rows)
	return text.String()
}

// studyDefaults sums up what each default loses. The details go to standard error.
func studyDefaults(ctx context.Context, _ string) (string, error) {
	var rows [][]string
	for _, s := range sweeps {
		trials, err := s.run(ctx)
		if err != nil {
			return "", err
		}
		fmt.Fprint(os.Stderr, s.table(trials))
		var own, least float64
		worst := trials[0]
		for _, t := range trials {
			own, least = own+math.Log(t.losses[0]), least+math.Log(slices.Min(t.losses))
			if t.losses[0] > worst.losses[0] {
				worst = t
			}
		}
		mean := func(logSum float64) string { return figure(math.Exp(logSum / float64(len(trials)))) }
		rows = append(rows, []string{"`coll_han_" + s.param + "`", mean(own), mean(least), figure(worst.losses[0]) + " (" + worst.label + ")"})
	}
	var text strings.Builder
	writeTable(&text, []string{"Parameter", "Mean loss", "Least possible", "Worst loss"}, rows)
	return text.String(), nil
}
