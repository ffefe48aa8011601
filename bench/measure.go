package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mica-mpi/mica/internal/testjob/netns"
)

// caseTimeout, for each case of a job, ends a job that hangs.
const caseTimeout = 30 * time.Second

// measureAll saves after each round, so that a failure or an interrupt loses only that round.
func measureAll(ctx context.Context, o options) (*results, error) {
	plan := roundPlan{now: time.Now}
	if o.timeLimit > 0 {
		plan.deadline = time.Now().Add(o.timeLimit)
	}
	host, err := thisMachine()
	if err != nil {
		return nil, err
	}
	if o.sets, err = runnable(o.sets, canMakeHosts()); err != nil {
		return nil, err
	}
	tools, err := newToolbox()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tools.bin)
	l := &launcher{tools, host, o.unbound, o.isolate}
	all := &results{FormatVersion: formatVersion, setup: setup{Machine: host, Go: runtime.Version()}}
	if all.Versions, err = l.build(ctx, o); err != nil {
		return nil, err
	}
	var measured []set
	for _, s := range o.sets {
		if !slices.ContainsFunc(measured, func(whole set) bool { return whole.Name == s.partOf }) {
			measured, plan.rounds = append(measured, s), append(plan.rounds, s.Rounds)
		}
	}
	for i := range plan.turns {
		r, found := all.find(measured[i].Name)
		if !found {
			r = l.begin(measured[i])
		}
		if err := l.addRound(ctx, &r); err != nil {
			return nil, fmt.Errorf("set %s: %w", r.Name, err)
		}
		all.put(r)
		for _, s := range o.sets {
			if s.partOf == r.Name {
				all.put(r.part(s))
			}
		}
		if err := all.save(o.save); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// A roundPlan gives every set a round before any gets another, so that all share
// the time that there is.
type roundPlan struct {
	rounds   []int     // the most, for each set
	deadline time.Time // zero: none
	now      func() time.Time
}

// turns yields the index of the set that is to measure a round. After the first, a set
// gets a round only if one as long as its last would end by the deadline.
func (p roundPlan) turns(yield func(int) bool) {
	last := make([]time.Duration, len(p.rounds))
	for round, active := 0, true; active; round++ {
		active = false
		for i, rounds := range p.rounds {
			start := p.now()
			late := round > 0 && !p.deadline.IsZero() && start.Add(last[i]).After(p.deadline)
			if round >= rounds || late {
				continue
			}
			if !yield(i) {
				return
			}
			last[i], active = p.now().Sub(start), true
		}
	}
}

func (l *launcher) build(ctx context.Context, o options) (versions map[program]string, err error) {
	versions = make(map[program]string)
	sources := map[program]string{mica: repository}
	if o.against != "" {
		sources[baseline] = o.against
	}
	for p, source := range sources {
		if versions[p], err = l.buildMica(ctx, p, source); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(o.sets, func(s set) bool { return s.Programs[0] == fromC }) {
			if err := l.buildTwinOnMica(ctx, p, source); err != nil {
				return nil, err
			}
		}
	}
	if o.against != "" {
		versions[baseline] += " in " + o.against
	}
	if slices.ContainsFunc(o.sets, func(s set) bool { return s.Network != nil }) {
		if err := l.install(ctx, mpich); err != nil { // for Hydra
			return nil, err
		}
		if l.ssh, err = netns.WriteRemoteShell(l.bin); err != nil {
			return nil, err
		}
	}
	for p := range peers {
		if slices.ContainsFunc(o.sets, func(s set) bool { return slices.Contains(l.programs(s), p) }) {
			if versions[p], err = l.buildTwin(ctx, p); err != nil {
				return nil, err
			}
		}
	}
	return versions, nil
}

// begin returns the set as this machine can run it, with no round measured.
func (l *launcher) begin(s set) setResult {
	s.Programs, s.Rounds = l.programs(s), 0
	r := setResult{set: s, PeerHugePages: slices.ContainsFunc(s.Programs, program.isPeer)}
	for _, p := range s.Programs {
		if l.binds(s, p) {
			r.Bound = append(r.Bound, p)
		}
	}
	for _, where := range s.placements() {
		for _, c := range s.cases {
			r.Rows = append(r.Rows, row{benchCase: c, Placement: where, Values: make(map[program][]float64)})
		}
	}
	return r
}

func (l *launcher) addRound(ctx context.Context, r *setResult) error {
	start := time.Now()
	for placed := range slices.Chunk(r.Rows, len(r.cases)) {
		for rows := range slices.Chunk(placed, cmp.Or(r.casesPerJob, len(placed))) {
			for turn := range r.Programs {
				// Each round starts with another program.
				if err := l.runJob(ctx, r.set, r.Programs[(r.Rounds+turn)%len(r.Programs)], rows); err != nil {
					return err
				}
			}
		}
		if r.Rounds == 0 {
			if err := l.countCrossings(ctx, r.set, placed); err != nil {
				return err
			}
		}
	}
	r.Rounds++
	fmt.Fprintf(os.Stderr, "%s: round %d took %.1f s\n", r.Name, r.Rounds, time.Since(start).Seconds())
	return nil
}

// runJob adds one program's figure to each row that it has a benchmark for. The rows
// have one placement.
func (l *launcher) runJob(ctx context.Context, s set, p program, all []row) error {
	var rows []*row
	s.cases = nil
	for i, r := range all {
		if p.measures(r.benchCase) {
			s.cases, rows = append(s.cases, r.benchCase), append(rows, &all[i])
		}
	}
	if len(rows) == 0 {
		return nil
	}
	var argv []string
	if s.Network != nil {
		argv = l.commandOnHosts(s, p, rows[0].Placement)
	} else {
		argv = l.command(s, p)
	}
	argv = append(argv, "--batch-time", fmt.Sprintf("%dus", s.batchTime.Microseconds()))
	for _, c := range s.cases {
		argv = append(argv, c.String())
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(rows)+1)*caseTimeout)
	defer cancel()
	text, err := output(ctx, argv...)
	if err != nil {
		return err
	}
	if err := record(rows, p, s.Ranks, text); err != nil {
		return fmt.Errorf("output of %s: %w\n%s", p, err, text)
	}
	return nil
}

// record adds a job's CSV, which must answer exactly what was asked, to rows.
func record(rows []*row, p program, ranks int, text string) error {
	const benchmark, bytes, size, value, unit = 0, 1, 2, 4, 5
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	if len(lines) != len(rows)+1 || len(lines[0]) <= unit {
		return fmt.Errorf("expected mpibench's CSV heading and %d results", len(rows))
	}
	for i, line := range lines[1:] {
		r := rows[i]
		figure, err := strconv.ParseFloat(line[value], 64)
		if err != nil || line[benchmark]+":"+line[bytes] != r.String() || line[size] != strconv.Itoa(ranks) {
			return fmt.Errorf("line %d is no result of %v on %d ranks", i+2, r, ranks)
		}
		r.Unit, r.Values[p] = line[unit], append(r.Values[p], figure)
	}
	return nil
}
