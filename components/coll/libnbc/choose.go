package libnbc

import (
	"context"
	"log/slog"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
)

// choose returns the forced algorithm if it can serve the call, and otherwise
// the default.
func (m *module) choose(a *coll.Args, shape algorithm.Shape) algorithm.Choice {
	if a.Params != m.comm.Params() {
		m.warnOfIdleSettings(m.comm, a.Params)
	}
	wanted, forced := m.forced(a.Operation, a.Params)
	unmet := ""
	if forced {
		unmet = wanted.Algorithm.Unmet(shape, wanted.Tuning)
	}
	choice, origin := wanted, "forced"
	if !forced || unmet != "" {
		choice, origin = m.byDefault(a, shape), "default"
	}
	if m.log.Enabled(context.Background(), slog.LevelInfo) {
		log := m.log.With("operation", a.Operation.String(), "comm", m.comm.Name(), "ranks", shape.Size, "bytes", a.Bytes)
		if unmet != "" {
			log.Info("falling back", "algorithm", choice.Name, "origin", "forced", "wanted", wanted.Name, "reason", unmet)
		} else {
			log.Info("chose", "algorithm", choice.Name, "origin", origin)
		}
	}
	return choice
}

func (c *component) byDefault(a *coll.Args, shape algorithm.Shape) algorithm.Choice {
	if shape.RemoteSize > 0 {
		return algorithm.Choice{Name: "inter", Algorithm: onInter[a.Operation]}
	}
	bytes := a.Bytes
	if a.Operation == coll.Bcast && c.skipBytes.In(a.Params) {
		bytes = 0
	}
	rows := defaults[a.Operation]
	last := len(rows) - 1
	for _, r := range rows[:last] {
		if shape.Size < r.ranksBelow && bytes < r.bytesBelow && r.choice.Algorithm.Unmet(shape, r.choice.Tuning) == "" {
			return r.choice
		}
	}
	return rows[last].choice
}
