package tuned

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

// choose returns the algorithm that the user wants if it can serve the call, and
// otherwise the default.
func (m *module) choose(a *coll.Args, shape algorithm.Shape) algorithm.Choice {
	given := m.operations[a.Operation].tuning(a.Params)
	wanted, origin := m.wanted(a, shape, given)
	unmet := ""
	if wanted.Algorithm == algorithm.AllreduceSegmentedRing && wanted.Tuning.SegmentBytes == 0 {
		// It has no unsegmented form, and asking for it must be enough.
		wanted.Tuning.SegmentBytes = max(1, min(cachedSegment, a.Bytes/shape.Size))
	}
	if wanted.Algorithm != nil {
		unmet = wanted.Algorithm.Unmet(shape, wanted.Tuning)
	}
	choice := wanted
	if wanted.Algorithm == nil || unmet != "" {
		choice = byDefault(a.Operation, a.Bytes, shape, given)
	}
	if !m.log.Enabled(context.Background(), slog.LevelInfo) {
		return choice
	}

	message := "chose"
	attrs := []slog.Attr{
		slog.String("operation", a.Operation.String()), slog.String("comm", m.comm.Name()),
		slog.Int("ranks", shape.Size), slog.Int("bytes", a.Bytes),
		slog.String("algorithm", choice.Name), slog.String("origin", origin),
	}
	if unmet != "" {
		message = "falling back"
		attrs = append(attrs, slog.String("wanted", wanted.Name), slog.String("reason", unmet))
	}
	effective := choice.Algorithm.Effective(choice.Tuning)
	for _, kind := range knobKinds {
		if choice.Algorithm.Uses(kind.field) {
			attrs = append(attrs, slog.Int(kind.suffix, *kind.of(&effective)))
		}
	}
	m.log.LogAttrs(context.Background(), slog.LevelInfo, message, attrs...)
	return choice
}

// wanted returns what the user asks for, if anything, and where it is asked.
func (m *module) wanted(a *coll.Args, shape algorithm.Shape, given algorithm.Tuning) (choice algorithm.Choice, origin string) {
	op := a.Operation
	if number := m.operations[op].forced(a.Params); number != 0 {
		choice = menus[op].numbered(number)
		choice.Tuning = given
		return choice, "forced"
	}
	rule := m.block(op).Rule(messageBytes(op, a.Bytes, shape))
	if rule.Algorithm == 0 {
		return choice, "default"
	}
	choice = menus[op].numbered(rule.Algorithm)
	choice.Tuning = overlay(given, algorithm.Tuning{
		SegmentBytes: rule.SegmentBytes, MaxRequests: rule.MaxRequests,
		TreeFanout: rule.Fanout, ChainFanout: rule.Fanout,
	})
	if rule.Fanout >= 2 {
		choice.Tuning.Radix = rule.Fanout
	}
	return choice, fmt.Sprintf("rule (%s:%d)", m.file.Path, rule.Line)
}

// messageBytes returns the size that rules go by, given [coll.Args.Bytes].
func messageBytes(op coll.Operation, bytes int, shape algorithm.Shape) int {
	switch op {
	case coll.Allgather, coll.Alltoall, coll.Gather, coll.Scatter, coll.ReduceScatterBlock:
		return bytes * shape.Size
	case coll.Allgatherv:
		return bytes / shape.Size
	case coll.Scan, coll.Exscan:
		return shape.ElementBytes * shape.Size
	default:
		return bytes
	}
}
