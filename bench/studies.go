package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mica-mpi/mica/bench/internal/model"
	"github.com/mica-mpi/mica/framework/coll"
)

const modelPage = "docs/model.md"

// studies are the uses of the cost model. Each returns its part of the model's page,
// and puts any picture in dir.
var studies = map[string]func(ctx context.Context, dir string) (string, error){
	"check": checkModel, "scale": studyScale, "defaults": studyDefaults,
}

func studyNames() []string { return slices.Sorted(maps.Keys(studies)) }

func runStudies(ctx context.Context, o options) error {
	page, dir := filepath.Join(repository, modelPage), "."
	if o.docs {
		dir = filepath.Dir(page)
	}
	for _, name := range o.model {
		text, err := studies[name](ctx, dir)
		if err != nil {
			return fmt.Errorf("--model %s: %w", name, err)
		}
		if fmt.Print(text); !o.docs {
			continue
		}
		if text, err = rewritten(page, "<!-- "+name+":begin -->", "<!-- "+name+":end -->", strings.TrimPrefix(text, "\n")); err != nil {
			return err
		}
		if err := os.WriteFile(page, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

const microsecond, nanosecond = 1e-6, 1e-9

// cluster returns a machine with a core for each rank. The costs of a core are rounded
// from the sets shm and tcp, and the eager limits are those btls' defaults.
func cluster(gigabits, latency float64) model.Machine {
	return model.Machine{
		Within:   model.Level{Latency: 0.1 * microsecond, Overhead: 0.1 * microsecond, Byte: 0.07 * nanosecond, EagerBytes: 8 * kib},
		Across:   model.Level{Latency: latency, Overhead: 4 * microsecond, Byte: 0.35 * nanosecond, EagerBytes: 256 * kib},
		LinkByte: 8 / gigabits * nanosecond, CopyByte: 0.07 * nanosecond, ReduceByte: 0.07 * nanosecond,
	}
}

var (
	slowCluster   = cluster(1, 50*microsecond)
	middleCluster = cluster(25, 15*microsecond)
	fastCluster   = cluster(100, 10*microsecond)
)

// predict returns a call's seconds on each machine, or none if it is too large to simulate.
func predict(ctx context.Context, c model.Call, machines ...model.Machine) (seconds []float64, err error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	// With a block for each rank, building all their schedules takes the square of the ranks.
	const mostRanksWithBlocks = 1024
	c.OneNode = c.Symmetric() && hasBlocks(c.Operation) && c.Nodes*c.RanksEach > mostRanksWithBlocks
	g, err := c.Graph()
	if errors.Is(err, model.ErrTooLarge) && c.Symmetric() && !c.OneNode {
		c.OneNode = true
		g, err = c.Graph()
	}
	if errors.Is(err, model.ErrTooLarge) {
		return nil, nil
	}
	for i := 0; i < len(machines) && err == nil; i++ {
		seconds = append(seconds, 0)
		seconds[i], err = g.Time(machines[i])
	}
	if err != nil {
		return nil, fmt.Errorf("%+v: %w", c, err)
	}
	return seconds, nil
}

func hasBlocks(op coll.Operation) bool {
	return !slices.Contains([]coll.Operation{coll.Barrier, coll.Bcast, coll.Reduce, coll.Allreduce}, op)
}

func callLabel(op coll.Operation, bytes int) string { return benchCase{op.String(), bytes}.label() }
