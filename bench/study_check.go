package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/bench/internal/model"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/testjob/netns"
)

func checkModel(ctx context.Context, _ string) (string, error) {
	stored, err := loadResults(filepath.Join(repository, publishedFile))
	if err != nil {
		return "", err
	}
	return stored.besideModel(ctx)
}

// besideModel compares the set nodes with the model's predictions. The costs come from
// other sets, so that nothing is fitted to what is predicted.
func (all *results) besideModel(ctx context.Context) (string, error) {
	nodes, found := all.find(nodesSet)
	if !found {
		return "", errors.New("the set nodes is not stored: measure it with --sets nodes --docs")
	}
	m, err := all.machineOf(nodes)
	if err != nil {
		return "", err
	}
	var rows [][]string
	operations := slices.Collect(coll.Operations())
	for _, r := range nodes.Rows {
		i := slices.IndexFunc(operations, func(op coll.Operation) bool { return op.String() == r.Benchmark })
		if i < 0 {
			continue // the model has only the blocking forms
		}
		hosts := nodes.Network.Hosts
		seconds, err := predict(ctx, model.Call{
			Operation: operations[i], Bytes: r.Bytes, Nodes: hosts, RanksEach: nodes.Ranks / hosts, RoundRobin: r.Placement == roundRobin,
		}, m)
		if err != nil || seconds == nil {
			return "", errors.Join(err, fmt.Errorf("no prediction for %s", r.label()))
		}
		predicted, measured := seconds[0]/microsecond, median(r.Values[mica])
		rows = append(rows, []string{r.label(), figure(predicted), figure(measured), figure(measured / predicted)})
	}
	var text strings.Builder
	writeTable(&text, []string{"Case", "Model, µs", "Measured, µs", "Measured over model"}, rows)
	return text.String(), nil
}

// machineOf returns the costs of a set's hosts.
func (all *results) machineOf(nodes setResult) (m model.Machine, err error) {
	seconds := func(set string, c benchCase) float64 {
		s, _ := all.find(set)
		for _, r := range s.Rows {
			if r.benchCase == c {
				return median(r.Values[mica]) * microsecond
			}
		}
		err = fmt.Errorf("the model takes a cost from %v of the set %s, which is not stored", c, set)
		return 0
	}
	m = cluster(nodes.Network.BitsPerSecond/1e9, 0)
	m.SharedCores, m.BurstBytes = all.Machine.Cores, netns.BurstBytes
	m.Within.Overhead, m.Across.Overhead = seconds(shmSet, benchCase{"pingpong", 8})/2, seconds("tcp", benchCase{"pingpong", 8})/2
	m.Within.Byte, m.Across.Byte = seconds(shmSet, benchCase{"stream", 64 * kib})/(64*kib), seconds("tcp", benchCase{"stream", 64 * kib})/(64*kib)
	// A message waits for its receiver's turn at a core. A crowded barrier is two such waits.
	if crowded, _ := all.find("crowded"); nodes.Ranks > m.SharedCores {
		turn := seconds("crowded", benchCase{"barrier", 0}) / 2 * float64(nodes.Ranks) / float64(crowded.Ranks)
		m.Within.Latency, m.Across.Latency = turn, turn
	}
	return m, err
}
